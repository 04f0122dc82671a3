//! Views, groups, files and fan-out, by way of the keys that stand for them.

use super::*;

fn names(route: &Route) -> Vec<&str> {
    route.table.columns.iter().map(|column| column.name.as_str()).collect()
}

#[test]
fn a_view_withholds_and_renames_and_the_groups_follow_their_columns() {
    let mut router =
        of_entries(&["exclude = ['id'], rename = { age = 'years' }, groups = [['email', 'id'], ['ID', 'age']]"]);
    assert_eq!(route(&mut router, &["1 a 30 > 1 b ?", "- 2 c 40"]).unwrap(), ["a 30 > b ?", "- c 40"]);
    let route = router.first_route(&members()).unwrap();
    assert_eq!((names(&route), &route.sources[..]), (vec!["email", "years"], &[Some(1), Some(2)][..]));
    assert_eq!(route.groups, [[0, 1]]);
}

#[test]
fn each_entry_of_a_fan_has_its_own_rows_and_columns() {
    let masked = format!("to = 'b.*', plugins = [{}]", mask("email = 'redact'"));
    let mut router = of_entries(&["to = 'a.*', where = 'age >= 18', exclude = ['email']", &masked, "to = 'c.*'"]);
    let routed = router.through(changes(&members(), [edit("+ 1 ann 17"), edit("1 ann 17 > 1 ann 18")])).unwrap();
    let shown: Vec<_> = routed.iter().map(|it| format!("{} {} {}", it.txn, it.table.name.database, show(it))).collect();
    let first = ["0 b + 1 *** 17", "0 c + 1 ann 17"];
    assert_eq!(shown, [&first[..], &["1 a + 1 18", "1 b 1 *** 17 > 1 *** 18", "1 c 1 ann 17 > 1 ann 18"]].concat());
}

#[test]
fn only_the_rows_that_pass_name_files() {
    let mut router = of_entries(&["where = 'age >= 18', file = '{email}.png', exclude = ['email']"]);
    let edits = ["+ 1 a 10", "+ 2 b 20", "2 b 20 > 2 c 20", "2 c 20 > 2 d 10", "+ 3 NULL 20"].map(edit);
    let files = router.apply(changes(&members(), edits), &[]).unwrap().files;
    let uses: Vec<_> = files.iter().map(|file| (file.change, file.path.as_str(), file.named)).collect();
    assert_eq!(uses, [(0, "b.png", true), (1, "b.png", false), (1, "c.png", true), (2, "c.png", false)]);
}

#[test]
fn a_view_converts_values_to_its_types_or_says_that_one_does_not_fit() {
    let mut router = router(&[guest("retype", "database = 'elsewhere'"), mask("age = { keep_last = 1 }")]);
    assert_eq!(route(&mut router, &["1 127.0 30 > 1 NULL 31"]).unwrap(), ["1 127 *0 > 1 NULL *1"]);
    let first = router.first_route(&members()).unwrap();
    assert_eq!((first.table.name.database.as_str(), first.merged), ("elsewhere", true));
    for misfit in ["128.0", "1.5", "secret"] {
        let error = route(&mut router, &[format!("+ 1 {misfit} 30")]).unwrap_err().error.to_string();
        assert!(error.contains("`email` does not fit TINYINT") && !error.contains(misfit), "{error}");
    }
}

#[test]
fn a_plugin_cannot_aim_at_the_pipelines_state() {
    let mut router = router(&[guest("retype", "database = 'lontra'")]);
    assert_says(router.first_route(&members()).unwrap_err(), &["would write `lontra.members`"]);
}
