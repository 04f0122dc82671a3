//! The time zone in which a table's own expressions are evaluated.
//!
//! A stored generated column or a CHECK that reads a TIMESTAMP depends on the writer's zone, which the binlog does
//! not give. It does give the stored values, so the zone is found by trying each until the target computes the
//! same. The writer's own always does, so the search settles there or on one that makes no difference.

/// MariaDB accepts nothing past +13:00.
const OFFSETS: [&str; 38] = [
    "+00:00", "+01:00", "+02:00", "+03:00", "+03:30", "+04:00", "+04:30", "+05:00", "+05:30", "+05:45", "+06:00",
    "+06:30", "+07:00", "+08:00", "+08:45", "+09:00", "+09:30", "+10:00", "+10:30", "+11:00", "+12:00", "+12:45",
    "+13:00", "-12:00", "-11:00", "-10:00", "-09:30", "-09:00", "-08:00", "-07:00", "-06:00", "-05:00", "-04:00",
    "-03:30", "-03:00", "-02:30", "-02:00", "-01:00",
];

/// The default is UTC.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Zone(usize);

impl Zone {
    pub const COUNT: usize = OFFSETS.len();

    pub fn offset(self) -> &'static str {
        OFFSETS[self.0]
    }

    pub fn advance(&mut self) {
        self.0 = (self.0 + 1) % Self::COUNT;
    }
}
