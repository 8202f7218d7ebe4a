//! The mesh domain, and the requests of its page.

use std::io::{Cursor, Write};
use std::rc::Rc;

use tracedrop_analysis::mesh::{self, Counted, counted, export, flits, links};
use tracedrop_base::mesh::{MeshSettings, Part};
use tracedrop_base::table::{Rows, Unit};
use tracedrop_base::{Failure, SliceRef};
use tracedrop_model::SliceIx;
use tracedrop_protocol::domain::Relevance;
use tracedrop_protocol::grid::Fill;
use tracedrop_protocol::mesh::{
    Counting, DescribeMesh, ExportMeshMetrics, FindMeshTask, GetHopCounts, GetLinkLoads, GetTrafficHistory,
    GetTrafficMatrix, History, LinkLoads, ListBisections, ListFlitLatencies, ListMeshFlows, Matrix, MeshInfo, PAGE,
    Period, RankLinks,
};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::{Domain, DomainSettings, MainTable, in_each_run};
use crate::grid::MakeTable;
use crate::router::Router;
use crate::{Answer, Context};

pub(super) const DOMAIN: Domain = Domain {
    name: PAGE,
    relevance: |trace, run| if mesh::has_network(trace, run) { Relevance::Main } else { Relevance::Absent },
    tables: mesh::tables,
    main_table: MainTable {
        title: "Busiest links",
        table: "mesh_link",
        ranked_by: Some("flits"),
        columns: &[
            ("name", "Link", Unit::Plain),
            ("flits", "Flits", Unit::Count),
            ("utilisation", "Utilisation", Unit::Share),
        ],
    },
    report_tables: &[],
    glance: |run, context| Box::pin(super::glance::mesh(run, context)),
    findings: |trace, pace| Box::pin(in_each_run(trace, pace, mesh::findings::hot_links)),
    topics: &[&mesh::LINKS],
    curves: None,
    settings: Some(DomainSettings {
        keys: &MeshSettings::KEYS,
        check: |settings| MeshSettings::parse(settings).map(drop),
        check_fit: Some(|trace, run, pace| {
            Box::pin(async { counted(trace, run.id, Counting::Physical, pace).await.map(drop) })
        }),
    }),
    explain_table: None,
    routes,
};

fn routes(router: &mut Router) {
    router.add::<DescribeMesh>();
    router.add::<GetLinkLoads>();
    router.add::<GetTrafficHistory>();
    router.add::<Fill<RankLinks>>();
    router.add::<Fill<ListBisections>>();
    router.add::<Fill<ListMeshFlows>>();
    router.add::<GetTrafficMatrix>();
    router.add::<GetHopCounts>();
    router.add::<Fill<ListFlitLatencies>>();
    router.add::<FindMeshTask>();
    router.add::<ExportMeshMetrics>();
}

async fn counted_for(period: &Period, context: &Context) -> Result<Rc<Counted>, Failure> {
    counted(&context.trace, period.traffic.run, period.traffic.counting, &context.pace).await
}

async fn loads(period: &Period, context: &Context) -> Result<(LinkLoads, Rc<Counted>), Failure> {
    let counted = counted_for(period, context).await?;
    Ok((mesh::link_loads(&counted, &period.traffic.filter, &period.frames, &context.pace).await, counted))
}

impl Answer for DescribeMesh {
    async fn answer(self, context: &Context) -> Result<MeshInfo, Failure> {
        Ok(counted(&context.trace, self.run, self.counting, &context.pace).await?.info.clone())
    }
}

impl Answer for GetLinkLoads {
    async fn answer(self, context: &Context) -> Result<LinkLoads, Failure> {
        Ok(loads(&self.0, context).await?.0)
    }
}

impl Answer for GetTrafficHistory {
    async fn answer(self, context: &Context) -> Result<History, Failure> {
        Ok(mesh::history(&*counted_for(&self.period, context).await?, &self, &context.pace).await)
    }
}

impl MakeTable for RankLinks {
    async fn table(self, context: &Context) -> Result<impl Rows + 'static, Failure> {
        loads(&self.0, context).await.map(|(loads, counted)| links::ranked(loads, counted.info.size))
    }
}

impl MakeTable for ListBisections {
    async fn table(self, context: &Context) -> Result<impl Rows + 'static, Failure> {
        loads(&self.0, context).await.map(|(loads, counted)| links::bisections(&loads, counted.info.size))
    }
}

impl MakeTable for ListMeshFlows {
    async fn table(self, context: &Context) -> Result<impl Rows + 'static, Failure> {
        Ok(flits::flows(&*counted_for(&self.period, context).await?, &self.period, self.through, &context.pace).await)
    }
}

impl Answer for GetTrafficMatrix {
    async fn answer(self, context: &Context) -> Result<Matrix, Failure> {
        Ok(flits::matrix(&*counted_for(&self.0, context).await?, &self.0, &context.pace).await)
    }
}

impl Answer for GetHopCounts {
    async fn answer(self, context: &Context) -> Result<Vec<u64>, Failure> {
        Ok(flits::hop_counts(&*counted_for(&self.0, context).await?, &self.0, &context.pace).await)
    }
}

impl MakeTable for ListFlitLatencies {
    async fn table(self, context: &Context) -> Result<impl Rows + 'static, Failure> {
        Ok(flits::latencies(&*counted_for(&self.0, context).await?, &self.0, &context.pace).await)
    }
}

impl Answer for FindMeshTask {
    async fn answer(self, context: &Context) -> Result<Option<SliceRef>, Failure> {
        let find = || {
            let (run, tasks) = (context.trace.run(self.run)?, context.trace.meshes.get(&self.run)?.tasks.as_ref()?);
            // A trace may have only link tasks, or only switch tasks.
            let tile = self.part.tile();
            let nearby = [self.part, Part::Switch(tile)].into_iter().chain(tasks.size.links_from(tile).map(Part::Link));
            let track = *nearby.into_iter().find_map(|part| tasks.tracks.get(&part))?;
            let slices = run.tracks[track.index()].slices()?;
            let last = slices.slices.len().checked_sub(1)? as u32;
            Some(run.slice_ref(SliceIx { track, index: slices.first_from(run.shift().to_own(self.from)).min(last) }))
        };
        Ok(find())
    }
}

impl Answer for ExportMeshMetrics {
    async fn answer(self, context: &Context) -> Result<Vec<u8>, Failure> {
        let recorded = counted(&context.trace, self.0, Counting::Recorded, &context.pace).await?;
        let (files, count) = export::files(&recorded)?;
        let failure =
            |error: &dyn std::error::Error| Failure::new(format!("The archive could not be written: {error}"));
        let options =
            SimpleFileOptions::default().compression_method(CompressionMethod::Deflated).compression_level(Some(2));
        let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
        context.pace.set_activity("Writing meshmetrics");
        for (done, (path, content)) in (0..).zip(files) {
            archive.start_file(format!("meshmetrics/{path}"), options).map_err(|error| failure(&error))?;
            archive.write_all(content.as_bytes()).map_err(|error| failure(&error))?;
            context.pace.set_done(done, count);
            context.pace.breathe().await;
        }
        Ok(archive.finish().map_err(|error| failure(&error))?.into_inner())
    }
}
