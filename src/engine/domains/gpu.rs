//! The GPU domain, and the requests of its page.

use tracedrop_analysis::call_tree::{Calls, Node, longest_slice};
use tracedrop_analysis::gpu::{self, Collectives, OpenDevice, within};
use tracedrop_base::Failure;
use tracedrop_base::table::{Rows, Unit};
use tracedrop_protocol::curve::Plot;
use tracedrop_protocol::domain::Relevance;
use tracedrop_protocol::gpu::{
    AlignRanks, DeviceInfo, DeviceLinks, DeviceStacks, FindStep, GetDeviceLinks, GetDevices, GetGpuChart, GetLaunches,
    GetPairing, GetRankMap, GpuTable, Launches, PAGE, Pairing, RankMap,
};
use tracedrop_protocol::grid::Fill;
use tracedrop_protocol::session::Summary;
use tracedrop_protocol::sql::Place;
use tracedrop_trace::Trace;

use super::{Domain, MainTable};
use crate::call_tree::MakeTree;
use crate::grid::MakeTable;
use crate::router::Router;
use crate::{Answer, Context};

pub(super) const DOMAIN: Domain = Domain {
    name: PAGE,
    relevance: |_, run| if gpu::has_device_ops(run) { Relevance::Main } else { Relevance::Absent },
    tables: gpu::tables,
    main_table: MainTable {
        title: "Top kernels",
        table: "gpu_kernel",
        ranked_by: Some("total_ns"),
        columns: &[
            ("name", "Kernel", Unit::Plain),
            ("kind", "Kind", Unit::Plain),
            ("total_ns", "Time", Unit::Duration),
            ("ops", "Ops", Unit::Count),
            ("max_ns", "Max", Unit::Duration),
        ],
    },
    report_tables: &[MainTable {
        title: "Device time",
        table: "gpu_time",
        ranked_by: Some("idle_ns"),
        columns: &[
            ("name", "Device", Unit::Plain),
            ("span_ns", "Span", Unit::Duration),
            ("1.0 * compute_ns / span_ns", "Compute", Unit::Share),
            ("1.0 * exposed_comm_ns / span_ns", "Exposed comm", Unit::Share),
            ("1.0 * exposed_memory_ns / span_ns", "Exposed memory", Unit::Share),
            ("1.0 * idle_ns / span_ns", "Idle", Unit::Share),
            ("host_late_ns + launching_ns", "Idle for host", Unit::Duration),
            ("waited_ns", "Waited", Unit::Duration),
            ("delay_caused_ns", "Delay caused", Unit::Duration),
        ],
    }],
    glance: |run, context| Box::pin(super::glance::gpu(run, context)),
    findings: |trace, pace| Box::pin(gpu::findings(trace, pace)),
    topics: &[&gpu::KERNELS, &gpu::OPERATORS, &gpu::DEVICE_TIME],
    curves: None,
    settings: None,
    explain_table: None,
    routes,
};

fn routes(router: &mut Router) {
    router.add::<GetDevices>();
    router.add::<GetLaunches>();
    router.add::<GetGpuChart>();
    router.add::<FindStep>();
    router.add::<Fill<GpuTable>>();
    router.add::<GetRankMap>();
    router.add::<GetPairing>();
    router.add::<AlignRanks>();
    router.add::<GetDeviceLinks>();
    router.add_tree::<DeviceStacks>();
}

async fn devices(context: &Context) -> Vec<OpenDevice> {
    gpu::devices(&context.trace, &context.pace).await
}

impl Answer for GetDevices {
    async fn answer(self, context: &Context) -> Result<Vec<DeviceInfo>, Failure> {
        let mut described = Vec::new();
        for device in devices(context).await {
            described.push(device.describe(self.0));
            context.pace.breathe().await;
        }
        Ok(described)
    }
}

impl Answer for GetLaunches {
    async fn answer(self, context: &Context) -> Result<Launches, Failure> {
        Ok(gpu::launches(&within(&devices(context).await, self.0)))
    }
}

impl Answer for GetGpuChart {
    async fn answer(self, context: &Context) -> Result<Plot, Failure> {
        Ok(gpu::chart(&devices(context).await, self.0, self.1, &context.pace).await)
    }
}

impl Answer for FindStep {
    async fn answer(self, context: &Context) -> Result<Option<Place>, Failure> {
        Ok(gpu::find_step(&within(&devices(context).await, self.scope), self.chart, self.x))
    }
}

impl MakeTable for GpuTable {
    async fn table(self, context: &Context) -> Result<impl Rows + 'static, Failure> {
        Ok(gpu::list(&context.trace, &devices(context).await, self.0, self.1, &context.pace).await)
    }
}

impl Answer for GetRankMap {
    async fn answer(self, context: &Context) -> Result<RankMap, Failure> {
        let devices = devices(context).await;
        Ok(gpu::rank_map(&devices, &*Collectives::of(&context.trace, &devices, &context.pace).await, &self))
    }
}

impl Answer for GetPairing {
    async fn answer(self, context: &Context) -> Result<Pairing, Failure> {
        let devices = devices(context).await;
        Ok(Collectives::of(&context.trace, &devices, &context.pace).await.pairing(&context.trace, &devices))
    }
}

impl Answer for AlignRanks {
    async fn answer(self, context: &Context) -> Result<Summary, Failure> {
        let collectives = Collectives::of(&context.trace, &devices(context).await, &context.pace).await;
        let align = async |trace: &mut Trace| {
            collectives.aligning_shifts(trace).into_iter().for_each(|(run, shift)| trace.set_shift(run, shift));
        };
        Ok(context.engine.change(align).await)
    }
}

impl Answer for GetDeviceLinks {
    async fn answer(self, context: &Context) -> Result<DeviceLinks, Failure> {
        Ok(gpu::device_links(&context.trace, &devices(context).await, self.0))
    }
}

impl MakeTree for DeviceStacks {
    async fn calls(self, context: &Context) -> Result<Calls, Failure> {
        gpu::calls_of_launches(&within(&devices(context).await, self.0), &context.pace).await
    }

    async fn place(self, calls: &Calls, node: &Node, context: &Context) -> Result<Option<Place>, Failure> {
        Ok(longest_slice(&context.trace, calls, node).map(Place::Slice))
    }
}
