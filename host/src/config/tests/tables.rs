use std::sync::Arc;

use super::*;
use crate::change::TableName;
use crate::config::{Followed, FollowedDatabase, Tables};

const MASK: &str = "plugins = [{ use = 'mask' }]";

fn tables(entries: &[&str], skip: &[&str]) -> Result<Arc<Tables>> {
    let entries: Vec<_> = entries.iter().map(|entry| format!("{{ {} }}", entry.replace("MASK", MASK))).collect();
    Ok(pipeline(&format!("{SERVERS}\nskip = {skip:?}\ntables = [{}]", entries.join(", ")))?.tables)
}

fn name(text: &str) -> TableName {
    let (database, table) = text.split_once('.').unwrap();
    TableName::new(database, table)
}

/// Each case is `source`, then `entry target` for each entry that it follows. A `+` marks a merged target.
#[track_caller]
fn assert_follows(tables: &Tables, cases: &[&str]) {
    for case in cases {
        let source = case.split(' ').next().unwrap();
        let mut shown = source.to_owned();
        for Followed { entry, target, merged } in tables.fan_out(&name(source)) {
            shown += &format!(" {entry} {}{}.{}", if merged { "+" } else { "" }, target.database, target.table);
            assert!(merged || tables.named_sources(&target) == [name(source)], "{case}");
        }
        assert_eq!(shown, *case);
    }
}

#[test]
fn skip_beats_exact_names_which_beat_the_first_pattern() {
    let entries = ["from = 'a.log_?'", "from = '*.*'", "from = 'a.log_1'", "from = 'mysql.db'"];
    let tables = tables(&entries, &["*.tmp*", "a.old"]).unwrap();
    assert_follows(&tables, &["a.log_é 0 a.log_é", "a.log_10 1 a.log_10", "a.log_1 2 a.log_1", "a.tmp1", "a.old"]);
    assert_follows(&tables, &["mysql.user", "sys.t", "lontra.owner", "mysql.db 3 mysql.db", "a.Old 1 a.Old"]);
    assert!(!tables.writes(&name("a.old")));
}

#[test]
fn to_keeps_renames_and_maps_by_index() {
    let entries = [
        "from = 'a.*', to = 'dw.*'",
        "from = 's_[0-3].o_[008-127]', to = 'd_[10-13].p[0-119]'",
        "from = 't_*.users', to = 'all.u_*'",
        "from = 'b.x', to = '*.y'",
        r"from_regex = '(?x) c\.log_\d+ # dated', to = 'logs.*'",
        "from = ' `odd.db`.`a``*` ', to = 'e.`x.y`'",
    ];
    let tables = tables(&entries, &[]).unwrap();
    assert_follows(&tables, &["a.t 0 dw.t", "s_3.o_008 1 d_13.p0", "s_0.o_127 1 d_10.p119", "s_4.o_008", "s_0.o_8"]);
    assert_follows(&tables, &["t_x.users 2 all.u_x", "b.x 3 b.y", "c.log_12 4 logs.log_12", "c.log_1x", "cc.log_1"]);
    assert_eq!(tables.follow(&TableName::new("odd.db", "a`*")).unwrap().target, name("e.x.y"));
    assert_eq!(tables.entries()[3].exact, Some(name("b.x")));
    for stranger in ["a.t", "d_10.p120", "d_10.p00", "logs.x", "all.x"] {
        assert!(!tables.writes(&name(stranger)));
    }
}

#[test]
fn a_range_matches_exactly_its_numbers() {
    for (first, last, width) in [(0, 0, 1), (7, 1203, 1), (19, 20, 2), (0, 127, 3), (5, 100, 2), (101, 899, 3)] {
        let tables = tables(&[&format!("from = 'a.[{first:0width$}-{last:0width$}]'")], &[]).unwrap();
        for (number, padding) in (0..1300).flat_map(|number| [(number, 1), (number, 3)]) {
            let spelled = format!("{number:0padding$}");
            let expected = (first..=last).contains(&number) && spelled == format!("{number:0width$}");
            assert_eq!(
                tables.follow(&TableName::new("a", &spelled)).is_some(),
                expected,
                "{spelled} in {first}-{last}"
            );
        }
    }
}

#[test]
fn helper_tables_follow_the_table_that_they_replace() {
    let long = "l".repeat(64);
    let masked_long = format!("from = 'a.{long}', MASK");
    let entries = ["from = 'a.*'", "from = 'a.users', to = 'b.people', MASK", "from = 'c.t'", &masked_long];
    let tables = tables(&entries, &["a.secret"]).unwrap();
    assert_follows(&tables, &["a._users_gho 1 b._people_gho", "a._users_del 1 b._people_del", "a._users_ghc"]);
    assert_follows(&tables, &["a._users_20240101120000_del 1 b._people_20240101120000_del", "c._t_ghc 2 c._t_ghc"]);
    assert_follows(&tables, &["a._users_new 1 b._people_new", "a.___users_old 1 b.___people_old", "c._u_new"]);
    assert_follows(
        &tables,
        &["a._secret_gho", "a.__secret_new", "a._users_x 0 a._users_x", "a.users_new 0 a.users_new"],
    );
    assert_follows(&tables, &["a._new 0 a._new", "a.___old 0 a.___old", "a._éééééééé_del 0 a._éééééééé_del"]);
    assert_follows(&tables, &[&format!("a._{}_gho", &long[..59])]);
}

#[test]
fn a_database_is_followed_if_any_of_its_tables_could_be() {
    let entries = [
        "from = 'a.t', to = 'x.t'",
        "from = 'a.*', to = 'b.*'",
        "from = 'c.t'",
        "from = 's_[0-3].o*', to = 'd_[1-4].*'",
        r"from_regex = 'r\d\.t'",
        "from = 'm*.*'",
    ];
    let tables = tables(&entries, &["mine.*"]).unwrap();
    for (source, target, whole) in [("a", "b", true), ("c", "c", false), ("s_3", "d_4", false), ("r1", "r1", false)] {
        assert_eq!(tables.database(source), Some(FollowedDatabase { target: target.into(), whole, merged: false }));
    }
    for source in ["b", "s_4", "rx", "mysql", "mine"] {
        assert_eq!(tables.database(source), None, "{source}");
    }
}

#[test]
fn a_wildcard_without_a_partner_merges() {
    for (entry, case) in [
        ("from = 'a.*', to = 'b.t'", "a.x 0 +b.t"),
        ("from = 'a_[0-3].t_[00-15]', to = 'b.t'", "a_3.t_07 0 +b.t"),
        ("from = 'a_[0-3].*', to = 'a.*'", "a_2.x 0 +a.x"),
        ("from = 'a_[0-3].t_*_*', to = '*.t'", "a_2.t_x_y 0 +a_2.t"),
        ("from = 'a_[0-3].t_[4-7]', to = 'a.u[0-3]'", "a_2.t_5 0 +a.u1"),
        ("from = 'a_[0-3].t_*', to = 'a.u[1-4]'", "a_2.t_5 0 +a.u3"),
        (r"from_regex = '[ab]\.t', to = 'c.*'", "b.t 0 +c.t"),
        (r"from_regex = 'a\.t\d+', to = 'c.t'", "a.t12 0 +c.t"),
    ] {
        let tables = tables(&[entry], &[]).unwrap();
        assert_follows(&tables, &[case]);
        assert!(tables.writes(&name(case.split_once('+').unwrap().1)) && !tables.writes(&name("z.z")), "{case}");
    }
    let shards = tables(&[r"from_regex = 'a_\d\.t.', to = 'a.*'", "from = 'a.u'", "from = 'a.t1'"], &["*.t2"]).unwrap();
    assert_follows(&shards, &["a.u 1 a.u", "a.t1 2 +a.t1", "a_1.t2", "a_1._t1_gho", "a_1._t1_ghc"]);
    assert!(!shards.writes(&name("a.t2")));
    assert!(shards.database("a").unwrap().merged && shards.database("a_1").unwrap().merged);
}

#[test]
fn entries_with_the_same_source_fan_out() {
    let entries = [
        "from = 'a.*'",
        "from = 'a.t', to = 'b.u', override = true",
        "from = 'a.*', to = 'c.*', MASK",
        "from = '`a`.t', to = 'd.*', MASK",
        "from = '*.*', to = 'all.rows'",
    ];
    assert_refused(tables(&["from = 'a.t'", entries[0], entries[2]], &[]), "away from the plugins");
    let tables = tables(&entries, &["a.old"]).unwrap();
    assert_follows(&tables, &["a.x 0 a.x 2 c.x", "a.t 1 b.u 3 d.t", "a.old", "e.x 4 +all.rows"]);
    assert_follows(&tables, &["a._t_gho 1 b._u_gho 3 d._t_gho", "a._x_ghc 0 a._x_ghc"]);
    let databases: Vec<_> = tables.fan_out_database("a").into_iter().map(|to| (to.target, to.whole)).collect();
    assert_eq!(databases, [("a".into(), true), ("c".into(), true), ("b".into(), false), ("d".into(), false)]);
}

#[test]
fn a_target_that_two_entries_could_write_is_merged() {
    let renamed_beside_a_pattern = ["from = 'a.*'", "from = 'a.x', to = 'a.y'"];
    for (entries, cases) in [
        (["from = 'a.t', to = 'c.t'", "from = 'b.t', to = 'c.t'"], ["a.t 0 +c.t", "b.t 1 +c.t"]),
        (["from = 'a.*', to = 'c.*'", "from = 'b.*', to = 'c.*'"], ["a.t 0 +c.t", "b.u 1 +c.u"]),
        (["from = 'a.*', to = 'b.*'", r"from_regex = 'b\.t.'"], ["a.t1 0 +b.t1", "a.t 0 b.t"]),
        (["from = 'a.t[0-5]', to = 'c.*'", "from = 'b.t[5-9]', to = 'c.*'"], ["a.t5 0 +c.t5", "a.t4 0 c.t4"]),
        (renamed_beside_a_pattern, ["a.x 1 +a.y", "a.z 0 a.z"]),
    ] {
        assert_follows(&tables(&entries, &[]).unwrap(), &cases);
    }
    assert_follows(&tables(&renamed_beside_a_pattern, &["a.y"]).unwrap(), &["a.x 1 a.y"]);
    let halves = tables(&["from = 'a.t[0-4]', to = 'c.*'", "from = 'b.t[5-9]', to = 'c.*'"], &[]).unwrap();
    assert_follows(&halves, &["a.t4 0 c.t4", "b.t5 1 c.t5"]);
    let swap = tables(&["from = 'a.*'", "from = 'a.x', to = 'a.y'", "from = 'a.y', to = 'a.x'"], &[]).unwrap();
    assert_follows(&swap, &["a.x 1 a.y", "a.y 2 a.x"]);
}

#[test]
fn taking_a_table_away_from_plugins_needs_override() {
    for winner in
        ["from = 'a.users'", "from = '*.*s'", r"from_regex = 'a.u\w+'", "from = 'a.u1', plugins = [{ use = 'x' }]"]
    {
        let loser = "from = 'a.u*', MASK";
        assert_refused(tables(&[winner, loser], &[]), "away from the plugins of `a.u*`");
        assert!(tables(&[&format!("{winner}, override = true"), loser], &[]).is_ok());
    }
    assert!(tables(&["from = 'a.*', MASK", "from = 'a.t', allow_triggers = true, MASK"], &[]).is_ok());
    assert!(tables(&["from = 'a.u*', MASK", "from = 'a.*'"], &[]).is_ok());
    assert!(tables(&["from = '*.t*'", "from = 'a.*', MASK"], &["a.t*"]).is_ok());
}

#[test]
fn bad_entries_are_refused() {
    for (entries, expected) in [
        (&["from = 'shop'"][..], "`DATABASE.*`"),
        (&["from = 'a.b.c'"], "not a database and a table"),
        (&["from = 'a.%'"], "'%' is outside backticks"),
        (&["from = 'a.b,a.c'"], "one pattern at a time"),
        (&["from = 'a.`b'"], "not closed"),
        (&["from = 'a.[9-1]'"], "range is invalid"),
        (&["from = 'a.[0-015]'"], "range is invalid"),
        (&["from = 'lontra.*'"], "never replicated"),
        (&["from = 'a.*', to = 'lontra.*'"], "would write into `lontra`"),
        (&["from = 'a.t', to = 'a.t_*'"], "do not pair"),
        (&["from = 'a.t[0-1]', to = 'b[0-1].t'"], "do not pair"),
        (&["from = 'a.*_*', to = 'a.*-*'"], "do not pair"),
        (&["from_regex = 'a)|(b'"], "invalid regex"),
        (&[r"from_regex = 'order_\d+'"], "matches no table"),
        (&[r"from_regex = 'a\.(\w{999}){999}'"], "too intricate"),
        (&["to = 'a.b'"], "lacks `from`"),
        (&["from = 'a.b', from_regex = 'a.b'"], "both"),
        (&["from = 'a.t'", "from = '`a`.t'"], "listed twice"),
        (&["from = 'a.*'", "from = 'a.*'"], "listed twice"),
        (&["from = 'a.t[0-3]', to = 'a.u[0-1]'"], "do not pair"),
    ] {
        assert_refused(tables(entries, &[]), expected);
    }
    assert_refused(tables(&["from = 'a.t'"], &["a.*"]), "`skip` leaves it out");
}
