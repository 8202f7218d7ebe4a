//! The scheduling domain, and the requests of its page.

use tracedrop_analysis::call_tree::{Calls, Node};
use tracedrop_analysis::sched::{self, Audience, Subject};
use tracedrop_base::sched::NUMA_SETTING;
use tracedrop_base::table::{Rows, Unit};
use tracedrop_base::{Failure, TimeRange};
use tracedrop_protocol::area::Histogram;
use tracedrop_protocol::curve::Plot;
use tracedrop_protocol::domain::Relevance;
use tracedrop_protocol::grid::Fill;
use tracedrop_protocol::sched::{
    ColdStacks, CpuTable, DescribeSchedule, ExplainWait, GetLinks, GetUsagePlot, GetWaitHistogram, Links, PAGE,
    ScheduleInfo, Scope, ThreadTable, UsageTree, WaitStory, WaitTable, WakeTable,
};
use tracedrop_protocol::sql::Place;

use super::{Domain, DomainSettings, MainTable, in_each_run};
use crate::call_tree::MakeTree;
use crate::grid::MakeTable;
use crate::router::Router;
use crate::{Answer, Context};

pub(super) const DOMAIN: Domain = Domain {
    name: PAGE,
    relevance: |_, run| {
        if sched::is_about_scheduling(run) { Relevance::Main } else { Relevance::when(run.schedule.is_some()) }
    },
    tables: sched::tables,
    main_table: MainTable {
        title: "Scheduling delays",
        table: "thread_sched",
        ranked_by: Some("delay_total_ns"),
        columns: &[
            ("name", "Thread", Unit::Plain),
            ("tid", "TID", Unit::Plain),
            ("delay_total_ns", "Total delay", Unit::Duration),
            ("delay_max_ns", "Max delay", Unit::Duration),
            ("on_cpu_ns", "On-CPU", Unit::Duration),
            ("scheduling_times", "Runs", Unit::Count),
        ],
    },
    report_tables: &[],
    glance: |run, context| Box::pin(super::glance::sched(run, context)),
    findings: |trace, pace| Box::pin(in_each_run(trace, pace, sched::findings)),
    topics: &[&sched::THREADS],
    curves: None,
    settings: Some(DomainSettings {
        keys: &[NUMA_SETTING],
        check: sched::check_settings,
        check_fit: Some(|trace, run, _| {
            let fault = Subject::new(trace, run, TimeRange::ALL).and_then(|subject| subject.numa_fault());
            Box::pin(std::future::ready(fault.map_or(Ok(()), |fault| Err(Failure::new(fault)))))
        }),
    }),
    explain_table: None,
    routes,
};

fn routes(router: &mut Router) {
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
    router.add_tree::<ColdStacks>();
}

impl Answer for DescribeSchedule {
    async fn answer(self, context: &Context) -> Result<ScheduleInfo, Failure> {
        Ok(sched::describe(&Subject::of(&context.trace, Scope { run: self.0, range: None })?))
    }
}

impl MakeTable for ThreadTable {
    async fn table(self, context: &Context) -> Result<impl Rows + 'static, Failure> {
        Ok(sched::thread_table(Subject::of(&context.trace, self.0)?, Audience::Page, &context.pace).await)
    }
}

impl MakeTable for CpuTable {
    async fn table(self, context: &Context) -> Result<impl Rows + 'static, Failure> {
        Ok(sched::cpu_table(Subject::of(&context.trace, self.0)?, Audience::Page, &context.pace).await)
    }
}

impl MakeTable for UsageTree {
    async fn table(self, context: &Context) -> Result<impl Rows + 'static, Failure> {
        Ok(sched::usage_tree(Subject::of(&context.trace, self.0)?, self.1))
    }
}

impl MakeTable for WaitTable {
    async fn table(self, context: &Context) -> Result<impl Rows + 'static, Failure> {
        Ok(sched::wait_table(Subject::of(&context.trace, self.waits.scope)?, self.waits, self.lengths, &context.pace)
            .await)
    }
}

impl MakeTable for WakeTable {
    async fn table(self, context: &Context) -> Result<impl Rows + 'static, Failure> {
        Ok(sched::wake_table(Subject::of(&context.trace, self.0)?, &context.pace).await)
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
        Ok(sched::wait_histogram(&Subject::of(&context.trace, self.0.scope)?, self.0, &context.pace).await)
    }
}

impl Answer for ExplainWait {
    async fn answer(self, context: &Context) -> Result<Option<WaitStory>, Failure> {
        Ok(sched::explain(&context.trace, self.0))
    }
}

impl MakeTree for ColdStacks {
    async fn calls(self, context: &Context) -> Result<Calls, Failure> {
        sched::calls_of_waits(&Subject::of(&context.trace, self.scope)?, self, &context.pace).await
    }

    async fn place(self, calls: &Calls, node: &Node, context: &Context) -> Result<Option<Place>, Failure> {
        Ok(sched::longest_wait_behind(&Subject::of(&context.trace, self.scope)?, calls, node))
    }
}
