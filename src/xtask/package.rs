//! Gathers the modules and www/ into the page, and writes its two forms to pkg/.

use std::fs;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use libdeflater::{CompressionLvl, Compressor};
use sha2::{Digest, Sha256};

use crate::modules::{self, Modules};
use crate::page::{Asset, Form, Page};
use crate::workspace::{Workspace, files_under, read, read_text, run, write};
use crate::{licenses, manual};

const BUILD_COMMAND: &str = "cargo build --release --package tracedrop";
/// The single file is mailed and attached, and every saved page holds it.
const MOST_SINGLE_FILE_BYTES: usize = 8_000_000;
/// The manual's share of that, in base64.
const MOST_MANUAL_BYTES: usize = 600_000;
const LICENSES: &str = "licenses.txt";

#[derive(clap::Args, Clone, Copy, Default)]
pub struct Options {
    /// Build only the page, quickly and without optimisation
    #[arg(long)]
    pub dev: bool,
    /// Build only the page, and keep its functions' names for profiling
    #[arg(long)]
    pub names: bool,
}

impl Options {
    pub fn is_for_users(self) -> bool {
        !self.dev && !self.names
    }

    pub fn gzip(self, bytes: &[u8]) -> Result<Vec<u8>> {
        let mut compressor =
            Compressor::new(if self.is_for_users() { CompressionLvl::best() } else { CompressionLvl::default() });
        let mut packed = vec![0; compressor.gzip_compress_bound(bytes.len())];
        let length = compressor.gzip_compress(bytes, &mut packed)?;
        packed.truncate(length);
        Ok(packed)
    }

    pub fn zstd(self, bytes: &[u8]) -> Result<Vec<u8>> {
        let level = if self.is_for_users() { *zstd::compression_level_range().end() } else { 0 };
        let mut compressor = zstd::bulk::Compressor::new(level)?;
        compressor.include_checksum(true)?;
        Ok(compressor.compress(bytes)?)
    }
}

/// Builds the page and, unless the options are about the page, the native command with the page inside it.
pub fn everything(workspace: &Workspace, options: Options) -> Result<()> {
    page(workspace, options)?;
    if options.is_for_users() {
        run(&mut workspace.command(&format!("{BUILD_COMMAND} --features page")))?;
        let licenses = licenses::notice(workspace, "--package tracedrop", "host-tuple")?;
        write(&workspace.root.join("pkg/command-licenses.txt"), licenses)?;
    }
    Ok(())
}

pub fn command_without_page(workspace: &Workspace) -> Result<()> {
    run(&mut workspace.command(BUILD_COMMAND))
}

/// Builds both forms of the page, and returns the site's folder.
pub fn page(workspace: &Workspace, options: Options) -> Result<PathBuf> {
    let mut page = gather(workspace, modules::build(workspace, options)?, options)?;
    let licenses = licenses::notice(workspace, modules::SELECTION, "wasm32-unknown-unknown")?;
    page.assets.push(Asset { name: LICENSES.into(), packed: options.gzip(licenses.as_bytes())? });

    let manual = options.gzip(manual::html(&workspace.root, &page.manual_style)?.as_bytes())?;
    let manual_bytes = manual.len().div_ceil(3) * 4;
    ensure!(
        manual_bytes <= MOST_MANUAL_BYTES || !options.is_for_users(),
        "the manual takes {manual_bytes} bytes of the page and may take {MOST_MANUAL_BYTES}; shrink docs/images"
    );
    page.assets.push(Asset { name: "manual.html".into(), packed: manual });

    let viewer = options.gzip(page.frame(Form::SingleFile)?.as_bytes())?;
    page.assets.push(Asset { name: "viewer.html".into(), packed: viewer });

    let single_file = page.html(Form::SingleFile)?;
    write(&workspace.root.join("pkg/tracedrop.html"), &single_file)?;

    let site = workspace.root.join("pkg/site");
    if site.exists() {
        fs::remove_dir_all(&site)?;
    }
    let index = page.html(Form::Site)?;
    write(&site.join("offline.js"), offline_script(workspace, &page, &index)?)?;
    write(&site.join("index.html"), index)?;
    write(&site.join(LICENSES), licenses)?;
    for asset in &page.assets {
        write(&site.join(asset.url()), &asset.packed)?;
    }

    let [megabytes, most] = [single_file.len(), MOST_SINGLE_FILE_BYTES].map(|bytes| bytes as f64 / 1e6);
    eprintln!("Wrote pkg/tracedrop.html ({megabytes:.2} MB) and pkg/site/");
    ensure!(
        megabytes <= most || !options.is_for_users(),
        "pkg/tracedrop.html may have at most {most} MB; see [profile.page] in Cargo.toml for what is built for speed"
    );
    Ok(site)
}

/// Examples are left out of the first visit, and kept when they are first used.
fn offline_script(workspace: &Workspace, page: &Page, index: &str) -> Result<String> {
    let starting = page.assets.iter().filter(|asset| !asset.name.starts_with("examples/"));
    let starting: Vec<_> = starting.map(Asset::url).collect();
    let build = serde_json::json!({ "id": format!("{:.16x}", Sha256::digest(index)), "startingAssets": starting });
    Ok(format!("const BUILD = {build};\n{}", read_text(&workspace.root.join("www/offline.js"))?))
}

fn gather(workspace: &Workspace, Modules { ui, worker, unpack }: Modules, options: Options) -> Result<Page> {
    let www = workspace.root.join("www");

    let mut sheets = files_under(&www.join("css"))?;
    sheets.retain(|name| name.ends_with(".css"));
    sheets.sort_by_key(|name| name != "base.css");
    let style = sheets.iter().map(|name| read_text(&www.join("css").join(name))).collect::<Result<Vec<_>>>()?;

    // Inside a function, the glue has a name of its own, and its module's memory can be freed after use.
    let unpack_glue = format!("function newUnpacker() {{\n{}\nreturn wasm_bindgen;\n}}\n", unpack.glue);
    let worker_script = unpack_glue + &worker.glue + &read_text(&www.join("worker.js"))?;
    // www/loader.js starts on each as soon as it is parsed, so they are in the order in which it needs them.
    let mut assets = vec![
        Asset { name: "worker.js".into(), packed: options.gzip(worker_script.as_bytes())? },
        Asset { name: "unpack.wasm".into(), packed: unpack.packed_wasm },
        Asset { name: "ui.wasm".into(), packed: ui.packed_wasm },
        Asset { name: "worker.wasm".into(), packed: worker.packed_wasm },
    ];
    for path in files_under(&www.join("examples"))?.iter().filter(|path| path.contains('/')) {
        let name = format!("examples/{path}");
        assets.push(Asset { packed: options.gzip(&read(&www.join(&name))?)?, name });
    }

    Ok(Page {
        template: read_text(&workspace.root.join("index.html"))?,
        style: style.join("\n"),
        script: ui.glue + &read_text(&www.join("loader.js"))?,
        manual_style: read_text(&www.join("manual.css"))?,
        assets,
    })
}
