//! `conda-fetch CACHE PREFIX SPEC…` does what `micromamba create` does, with conda-forge as the one channel.

use std::path::PathBuf;

use anyhow::{Context, Result};
use rattler::install::Installer;
use rattler::package_cache::PackageCache;
use rattler_conda_types::{Channel, ChannelConfig, MatchSpec, ParseStrictness, Subdir};
use rattler_repodata_gateway::Gateway;
use rattler_solve::{SolverImpl, SolverTask, resolvo};
use rattler_virtual_packages::{VirtualPackage, VirtualPackageOverrides};

const USAGE: &str = "usage: conda-fetch CACHE PREFIX SPEC…";

#[tokio::main]
async fn main() -> Result<()> {
    let mut args = std::env::args().skip(1);
    let cache = PathBuf::from(args.next().context(USAGE)?);
    let prefix = PathBuf::from(args.next().context(USAGE)?);
    let specs: Vec<_> =
        args.map(|spec| MatchSpec::from_str(&spec, ParseStrictness::Lenient)).collect::<Result<_, _>>()?;
    #[allow(
        deprecated,
        reason = "the other provider compiles a large C library, and this only downloads public files"
    )]
    rustls::crypto::ring::default_provider().install_default().ok().context("TLS is set up twice")?;

    let channel = Channel::from_str("conda-forge", &ChannelConfig::default_with_root_dir(cache.clone()))?;
    let platform = Subdir::current().context("conda-forge has no packages for this platform")?;
    let gateway = Gateway::builder().with_cache_dir(cache.join("index")).finish();
    let available = gateway.query([channel], [platform, Subdir::NoArch], specs.clone()).recursive(true).await?;

    let machine = VirtualPackage::detect(&VirtualPackageOverrides::default(), None)?;
    let task = SolverTask {
        specs,
        virtual_packages: machine.into_iter().map(Into::into).collect(),
        ..available.iter().map(|channel| channel.iter()).collect()
    };
    let chosen = resolvo::Solver.solve(task)?.records;

    Installer::new().with_package_cache(PackageCache::new(cache.join("packages"))).install(prefix, chosen).await?;
    Ok(())
}
