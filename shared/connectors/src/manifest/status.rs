//! What an HTTP status means for a fetch. Every connector that speaks HTTP asks here.

use std::io::Read;

use http::{HeaderMap, StatusCode, header};
use jiff::{SignedDuration, Timestamp};
use offerline_formats::text;

use crate::Fault;

/// After a 429 that names no time.
const DEFAULT_PAUSE: SignedDuration = SignedDuration::from_mins(1);
/// A monthly quota is the longest real wait.
const MAX_PAUSE: SignedDuration = SignedDuration::from_hours(32 * 24);
const MAX_ERROR_BYTES: u64 = 64 << 10;

/// `None` for a success. A caller to whom 304 or 404 is an answer looks for those first.
///
/// `words` are the supplier's own, which [`words`] takes from the body.
pub fn fault(status: StatusCode, headers: &HeaderMap, now: Timestamp, words: &str) -> Option<Fault> {
    let message = if words.is_empty() { format!("HTTP {status}") } else { format!("HTTP {status}: {words}") };
    Some(match status.as_u16() {
        200..=299 => return None,
        401 | 403 => Fault::Unauthorised(message),
        429 => Fault::RateLimited(reopens(headers, now)),
        408 | 425 | 500 | 502..=504 | 506..=599 => Fault::Transient(message),
        _ => Fault::Permanent(message),
    })
}

/// The start of an error's body, on one line. `hide` takes secrets out before it is cut, so that no half of one stays.
pub fn words(body: impl Read, hide: impl FnOnce(&str) -> String) -> String {
    let mut start = Vec::new();
    // The status says enough if the body breaks off.
    body.take(MAX_ERROR_BYTES).read_to_end(&mut start).ok();
    text::excerpt(&hide(&String::from_utf8_lossy(&start)).split_whitespace().collect::<Vec<_>>().join(" "))
}

/// When a supplier that has refused a call for its rate takes the next.
pub fn reopens(headers: &HeaderMap, now: Timestamp) -> Timestamp {
    retry_after(headers, now).unwrap_or(now + DEFAULT_PAUSE)
}

pub fn retry_after(headers: &HeaderMap, now: Timestamp) -> Option<Timestamp> {
    moment(headers.get(header::RETRY_AFTER)?.to_str().ok()?, now)
}

/// Reads seconds from now, Unix seconds, an HTTP date or an ISO time. The answer is at least a second away.
pub fn moment(text: &str, now: Timestamp) -> Option<Timestamp> {
    let text = text.trim();
    let pause = match text.parse::<f64>() {
        // No pause lasts 30 years, so this is a point in time.
        Ok(seconds) if seconds > 1e9 => SignedDuration::try_from_secs_f64(seconds - now.as_second() as f64).ok()?,
        Ok(seconds) => SignedDuration::try_from_secs_f64(seconds).ok()?,
        Err(_) => {
            let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text);
            date.or_else(|_| text.parse()).ok()?.duration_since(now)
        }
    };
    Some(now + pause.clamp(SignedDuration::from_secs(1), MAX_PAUSE))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pause_is_read_in_every_usual_spelling_and_is_never_in_the_past() {
        let now: Timestamp = "2026-03-02T10:00:00Z".parse().unwrap();
        let seconds = |text| moment(text, now).map(|then| then.duration_since(now).as_secs());
        for text in ["90", " 90.0", "1772445690", "Mon, 02 Mar 2026 10:01:30 GMT", "2026-03-02T13:01:30+03:00"] {
            assert_eq!(seconds(text), Some(90), "{text}");
        }
        assert_eq!([seconds("0"), seconds("-5"), seconds("Sun, 01 Mar 2026 10:00:00 GMT")], [Some(1); 3]);
        assert_eq!([seconds("soon"), seconds("NaN"), seconds("1e300")], [None; 3]);
        assert_eq!(seconds("999999999"), Some(MAX_PAUSE.as_secs()));
    }
}
