//! The Scheduling page.

use tracedrop_analysis::sched::{self, Audience, Subject};
use tracedrop_base::Failure;
use tracedrop_base::table::Rows;
use tracedrop_protocol::area::Histogram;
use tracedrop_protocol::curve::Plot;
use tracedrop_protocol::grid::Fill;
use tracedrop_protocol::sched::{
    CpuTable, DescribeSchedule, ExplainWait, GetLinks, GetUsagePlot, GetWaitHistogram, Links, ScheduleInfo, Scope,
    ThreadTable, UsageTree, WaitStory, WaitTable, WakeTable,
};

use crate::grid::MakeTable;
use crate::router::Router;
use crate::{Answer, Context};

pub(crate) fn routes(router: &mut Router) {
    router.add::<DescribeSchedule>();
    router.add::<Fill<ThreadTable>>();
    router.add::<Fill<CpuTable>>();
    router.add::<Fill<UsageTree>>();
    router.add::<Fill<WaitTable>>();
    router.add::<Fill<WakeTable>>();
    router.add::<GetUsagePlot>();
    router.add::<GetLinks>();
    router.add::<GetWaitHistogram>();
    router.add::<ExplainWait>();
}

impl Answer for DescribeSchedule {
    async fn answer(self, context: &Context) -> Result<ScheduleInfo, Failure> {
        Ok(sched::describe(&Subject::of(&context.trace, Scope { run: self.0, range: None })?))
    }
}

impl MakeTable for ThreadTable {
    async fn table(self, context: &Context) -> Result<impl Rows + 'static, Failure> {
        Ok(sched::thread_table(Subject::of(&context.trace, self.0)?, Audience::Page))
    }
}

impl MakeTable for CpuTable {
    async fn table(self, context: &Context) -> Result<impl Rows + 'static, Failure> {
        Ok(sched::cpu_table(Subject::of(&context.trace, self.0)?, Audience::Page))
    }
}

impl MakeTable for UsageTree {
    async fn table(self, context: &Context) -> Result<impl Rows + 'static, Failure> {
        Ok(sched::usage_tree(Subject::of(&context.trace, self.0)?, self.1))
    }
}

impl MakeTable for WaitTable {
    async fn table(self, context: &Context) -> Result<impl Rows + 'static, Failure> {
        Ok(sched::wait_table(Subject::of(&context.trace, self.waits.scope)?, self.waits, self.lengths))
    }
}

impl MakeTable for WakeTable {
    async fn table(self, context: &Context) -> Result<impl Rows + 'static, Failure> {
        Ok(sched::wake_table(Subject::of(&context.trace, self.0)?))
    }
}

impl Answer for GetUsagePlot {
    async fn answer(self, context: &Context) -> Result<Plot, Failure> {
        Ok(sched::usage_plot(&Subject::of(&context.trace, self.scope)?, self.stacking, self.buckets))
    }
}

impl Answer for GetLinks {
    async fn answer(self, context: &Context) -> Result<Links, Failure> {
        sched::links(&Subject::of(&context.trace, self.0)?, self.1)
    }
}

impl Answer for GetWaitHistogram {
    async fn answer(self, context: &Context) -> Result<Histogram, Failure> {
        Ok(sched::wait_histogram(&Subject::of(&context.trace, self.0.scope)?, self.0))
    }
}

impl Answer for ExplainWait {
    async fn answer(self, context: &Context) -> Result<Option<WaitStory>, Failure> {
        Ok(sched::explain(&context.trace, self.0))
    }
}
