//! Dates and times, which are held as text in their standard form: `2024-02-29 13:00:00.50` and `-838:59:58.50`.

/// Every date, with or without a time, is as long as a start of this.
pub const ZERO_MOMENT: &str = "0000-00-00 00:00:00.000000";
pub const DATE_LENGTH: usize = "0000-00-00".len();

/// The number that starts at this byte, or zero past the end.
#[inline]
pub fn field(text: &[u8], start: usize) -> i64 {
    let digits = text.get(start..).unwrap_or_default().iter().take_while(|byte| byte.is_ascii_digit());
    digits.fold(0, |number, digit| number * 10 + i64::from(digit - b'0'))
}

/// Where the minutes of a time start.
#[inline]
pub fn minutes_at(time: &[u8]) -> usize {
    time.iter().position(|&byte| byte == b':').map_or(time.len(), |colon| colon + 1)
}

pub fn hours(time: &[u8]) -> i64 {
    field(time, usize::from(time.starts_with(b"-")))
}

pub fn microseconds(time: &[u8]) -> i64 {
    let minutes = minutes_at(time);
    let seconds = (hours(time) * 60 + field(time, minutes)) * 60 + field(time, minutes + 3);
    let missing_digits = (minutes + 12).saturating_sub(time.len()).min(6) as u32;
    let span = seconds * 1_000_000 + field(time, minutes + 6) * 10i64.pow(missing_digits);
    if time.starts_with(b"-") { -span } else { span }
}

/// A number that orders dates, zero parts included.
pub fn ordinal(moment: &[u8]) -> i64 {
    let day = (field(moment, 0) * 13 + field(moment, 5)) * 32 + field(moment, 8);
    day * 86_400_000_000 + moment.get(DATE_LENGTH + 1..).map_or(0, microseconds)
}

fn part(text: Option<&str>, most: u32) -> Option<u32> {
    text.filter(|text| text.bytes().all(|byte| byte.is_ascii_digit()))?.parse().ok().filter(|&number| number <= most)
}

fn clock(text: &str, most_hours: u32) -> Option<String> {
    let (whole, fraction) = text.split_at(text.find('.').unwrap_or(text.len()));
    let mut parts = whole.splitn(3, ':');
    let (hour, minute) = (part(parts.next(), most_hours)?, part(parts.next(), 59)?);
    let second = part(parts.next().or(fraction.is_empty().then_some("0")), 59)?;
    (fraction.is_empty() || fraction.len() <= 7 && part(fraction.get(1..), 999_999).is_some())
        .then(|| format!("{hour:02}:{minute:02}:{second:02}{fraction}"))
}

/// The standard form of a time that a user wrote.
pub fn read_time(text: &str) -> Result<String, String> {
    let (sign, span) = text.split_at(usize::from(text.starts_with('-')));
    let span = clock(span, 838).ok_or("this is not a time: write it as '13:00:00', with up to 6 digits of fraction")?;
    Ok(format!("{sign}{span}"))
}

/// The standard form of a date that a user wrote, with or without a time.
pub fn read_moment(text: &str) -> Result<String, String> {
    let read = || {
        let (date, time) = text.split_once([' ', 'T']).map_or((text, None), |(date, time)| (date, Some(time)));
        let mut parts = date.splitn(3, '-');
        let (year, month) = (part(parts.next().filter(|year| year.len() == 4), 9999)?, part(parts.next(), 12)?);
        let days = match month {
            2 if year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) => 29,
            2 => 28,
            4 | 6 | 9 | 11 => 30,
            _ => 31,
        };
        let date = format!("{year:04}-{month:02}-{:02}", part(parts.next(), days)?);
        time.map_or(Some(date.clone()), |time| Some(format!("{date} {}", clock(time, 23)?)))
    };
    read().ok_or_else(|| "this is not a date: write it as '2024-02-29' or '2024-02-29 13:00:00', with no zone".into())
}
