//! Rows flow through the old version while a large plugin compiles.

use std::fs;

use anyhow::{Context, Result, ensure};
use testbed::wait_within;

use super::Project;
use super::project::BUILD_PATIENCE;
use crate::harness::Scenario;

#[test]
#[ignore = "run by --all-languages"]
fn rows_keep_flowing_while_a_rebuilt_python_plugin_compiles() -> Result<()> {
    let project = Project::empty("python")?;
    project.add("examples/plugins/python/mask")?;
    project.build()?;
    let scenario = Scenario::shared("CREATE TABLE t (id INT PRIMARY KEY, c TEXT)")?;
    let built = project.folder().join("plugin.wasm");
    scenario.configure(|config| {
        config.table_keys = format!("plugins = [{{ path = {built:?}, config = {{ column = 'c' }} }}]");
    })?;
    // With a cache of its own, the new version cannot have been compiled before.
    let cache = scenario.lontra.folder().join("cache");
    let daemon = scenario.lontra.spawn_with(&["run"], &[("XDG_CACHE_HOME", &cache.to_string_lossy())])?;
    let logs = |text: &str| {
        wait_within(BUILD_PATIENCE, text, || Ok(daemon.log().contains(text).then_some(())))
            .with_context(|| daemon.log())
    };
    let next_row = |id: u32| {
        scenario.on_source(&format!("INSERT INTO t VALUES ({id}, '123456')"))?;
        let query = format!("SELECT c FROM t WHERE id = {id}");
        wait_within(BUILD_PATIENCE, "the row arrives", || Ok(scenario.target_column(&query)?.pop()))
    };
    logs("streaming from")?;

    project.write("plugin.py", &fs::read_to_string(project.folder().join("plugin.py"))?.replace("\"*\"", "\"#\""))?;
    project.build()?;
    logs("compiling a new version")?;
    // Each is committed only once the last has arrived, so a pipeline that stood still could pass one at most.
    for id in 0..10 {
        assert_eq!(next_row(id)?, "**3456");
    }
    ensure!(!daemon.log().contains("passed its trial"), "{}", daemon.log());
    logs(": reloaded ")?;
    assert_eq!(next_row(10)?, "##3456");
    Ok(())
}
