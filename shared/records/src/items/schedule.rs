use croner::Cron;
use croner::parser::{CronParser, Seconds, Year};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp};
use offerline_domain::fetch::FetchKind;
use offerline_domain::{TenantId, Text};
use offerline_ports::{Backend, Key, Query, Result};
use serde::{Deserialize, Serialize};

use super::{Record, Stored, partition, query};

const MINUTE: SignedDuration = SignedDuration::from_mins(1);

/// When a source is fetched, and for what.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Schedule {
    pub every: Option<Span>,
    pub cron: Option<String>,
    /// Of `cron`. By default UTC.
    pub zone: Option<String>,
    /// By default `skus` if there are some, else incremental where the connector can, else full.
    pub kind: Option<FetchKind>,
    pub skus: Vec<Text>,
    /// Also through each customer's credential.
    pub customers: bool,
}

impl Schedule {
    /// The latest slot up to `now`. Intervals count from midnight UTC of 1970, so every worker finds the same slots.
    pub fn latest_slot(&self, now: Timestamp) -> Result<Timestamp, String> {
        match (&self.every, &self.cron, &self.zone) {
            (Some(every), None, None) => {
                let every = every.to_duration(SpanRelativeTo::days_are_24_hours()).ok();
                let every = every.filter(|every| *every >= MINUTE && every.as_millis() % MINUTE.as_millis() == 0);
                let every = every.ok_or("`every` is a whole number of minutes, hours, days or weeks")?.as_secs();
                Timestamp::from_second(now.as_second() / every * every).map_err(|error| error.to_string())
            }
            (None, Some(cron), zone) => {
                let zone = zone.as_deref().map_or(Ok(TimeZone::UTC), TimeZone::get).map_err(|it| it.to_string())?;
                let now = Timestamp::from_second(now.as_second()).unwrap_or(now).to_zoned_datetime(zone);
                let slot = five_fields(cron)?.find_previous_occurrence(&now, true);
                Ok(slot.map_err(|_| format!("the cron expression {cron:?} never matches"))?.timestamp())
            }
            _ => Err("a schedule has either `every`, or `cron` with an optional `zone`".into()),
        }
    }
}

/// Six fields mean one thing to EventBridge and another to Quartz, so they are refused.
fn five_fields(cron: &str) -> Result<Cron, String> {
    let parser = CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed).build();
    parser.parse(cron).map_err(|error| format!("{cron:?} is not minute, hour, day, month and weekday: {error}"))
}

/// The last slot that a schedule has started.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StartedSlot {
    pub tenant: TenantId,
    /// Names the source, the schedule and the credential.
    pub schedule: String,
    pub slot: Timestamp,
}

impl StartedSlot {
    pub fn all(backend: &Backend, tenant: &TenantId) -> Result<Vec<Stored<Self>>> {
        query(backend, &Query::all(partition(tenant, "slots")))
    }
}

impl Record for StartedSlot {
    fn key(&self) -> Key {
        Key::new(partition(&self.tenant, "slots"), &self.schedule)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn slot(schedule: serde_json::Value, now: &str) -> Result<String, String> {
        let schedule: Schedule = serde_json::from_value(schedule).unwrap();
        schedule.latest_slot(now.parse().unwrap()).map(|slot| slot.to_string())
    }

    #[test]
    fn slots_follow_the_interval_or_the_zones_clock() {
        assert_eq!(slot(json!({"every": "15m"}), "2027-03-01T10:29:59.9Z").unwrap(), "2027-03-01T10:15:00Z");
        assert_eq!(slot(json!({"every": "1 day"}), "2027-03-01T10:29:00Z").unwrap(), "2027-03-01T00:00:00Z");
        let weekdays = || json!({"cron": "30 6 * * MON-FRI", "zone": "Europe/Moscow"});
        assert_eq!(slot(weekdays(), "2027-03-01T03:30:00.5Z").unwrap(), "2027-03-01T03:30:00Z");
        assert_eq!(slot(weekdays(), "2027-03-01T03:29:59Z").unwrap(), "2027-02-26T03:30:00Z");
    }

    #[test]
    fn a_daily_slot_comes_once_on_the_days_that_clocks_change() {
        for start in ["2027-03-27T12:00:00Z", "2027-10-30T12:00:00Z"] {
            let ticks = (0..=48 * 6).map(|tick| start.parse::<Timestamp>().unwrap() + MINUTE * 10 * tick);
            let nightly = || json!({"cron": "30 2 * * *", "zone": "Europe/Berlin"});
            let mut slots: Vec<String> = ticks.map(|now| slot(nightly(), &now.to_string()).unwrap()).collect();
            slots.dedup();
            assert_eq!(slots.len(), 3, "{slots:?}");
        }
    }

    #[test]
    fn a_schedule_that_could_be_misread_is_refused() {
        let faulty = [
            json!({}),
            json!({"every": "30s"}),
            json!({"every": "-1h"}),
            json!({"every": "1 month"}),
            json!({"every": "1h", "zone": "UTC"}),
            json!({"cron": "0 2 * * ? *"}),
            json!({"cron": "0 0 30 2 *"}),
            json!({"cron": "0 2 * * *", "zone": "Moscow"}),
        ];
        for schedule in faulty {
            assert!(slot(schedule.clone(), "2027-03-01T00:00:00Z").is_err(), "{schedule}");
        }
    }
}
