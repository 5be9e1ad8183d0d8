//! The metrics that the team server offers to Prometheus.

use std::time::Duration;

use prometheus::{
    Gauge, GaugeVec, HistogramOpts, HistogramVec, IntCounter, IntCounterVec, IntGauge, Opts,
    Registry, Result, TextEncoder, core::Collector,
};
use serde_json::Value;

/// The upper bounds of the buckets for a call's duration, in seconds.
const DURATION_BUCKETS: [f64; 9] = [0.001, 0.005, 0.025, 0.1, 0.5, 1.0, 5.0, 15.0, 60.0];

/// The counts since the server started.
pub struct Metrics {
    general: Registry,
    /// These series name keys, so they are kept apart from those that any client may see.
    by_key: Registry,
    requests: IntCounterVec,
    calls: IntCounterVec,
    call_seconds: HistogramVec,
    key_calls: IntCounterVec,
    pub connections: IntGauge,
    pub activity_lost: IntCounter,
}

/// Whether the series that name keys are rendered.
#[derive(Clone, Copy, PartialEq)]
pub enum KeyNames {
    Shown,
    Hidden,
}

impl Metrics {
    pub fn new() -> Result<Self> {
        let requests = IntCounterVec::new(
            Opts::new("http_requests_total", "Requests answered."),
            &["route", "status"],
        )?;
        let calls = IntCounterVec::new(
            Opts::new("tool_calls_total", "Tool calls."),
            &["tool", "via", "outcome"],
        )?;
        let call_seconds = HistogramVec::new(
            HistogramOpts::new("tool_call_seconds", "How long tool calls take.")
                .buckets(DURATION_BUCKETS.into()),
            &["tool"],
        )?;
        let key_calls = IntCounterVec::new(
            Opts::new("key_calls_total", "Tool calls by each key."),
            &["key"],
        )?;
        let connections = IntGauge::new("http_connections", "Open connections.")?;
        let activity_lost =
            IntCounter::new("activity_lost_total", "Calls that could not be recorded.")?;

        let general = new_registry()?;
        let by_key = new_registry()?;
        Ok(Self {
            requests: register(&general, requests)?,
            calls: register(&general, calls)?,
            call_seconds: register(&general, call_seconds)?,
            key_calls: register(&by_key, key_calls)?,
            connections: register(&general, connections)?,
            activity_lost: register(&general, activity_lost)?,
            general,
            by_key,
        })
    }

    /// Counts an HTTP request by its kind of route and the status of its response.
    pub fn count_request(&self, route: &str, status: &str) {
        self.requests.with_label_values(&[route, status]).inc();
    }

    /// Counts a tool call that came by the protocol `via`. `outcome` is `ok` or an error's code.
    pub fn count_call(&self, tool: &str, via: &str, outcome: &str, duration: Duration) {
        self.calls.with_label_values(&[tool, via, outcome]).inc();
        self.call_seconds
            .with_label_values(&[tool])
            .observe(duration.as_secs_f64());
    }

    pub fn count_call_by_key(&self, key_name: &str) {
        self.key_calls.with_label_values(&[key_name]).inc();
    }

    /// Renders all metrics in Prometheus's text format.
    ///
    /// `status` is the `data` of an answer from `nvd_status`, or null if that call failed.
    pub fn render(&self, status: &Value, key_names: KeyNames) -> Result<String> {
        let mut families = self.general.gather();
        families.extend(status_gauges(status)?.gather());
        if key_names == KeyNames::Shown {
            families.extend(self.by_key.gather());
        }
        TextEncoder::new().encode_to_string(&families)
    }
}

/// Makes the gauges for the mirror and for NVD's quota from the `data` of `nvd_status`.
fn status_gauges(status: &Value) -> Result<Registry> {
    let registry = new_registry()?;

    let gauge_by_source = |name: &str, help: &str| {
        register(
            &registry,
            GaugeVec::new(Opts::new(name, help), &["source"])?,
        )
    };
    let records = gauge_by_source("mirror_records", "Records in the mirror.")?;
    let ages = gauge_by_source(
        "mirror_age_seconds",
        "The age of each source; infinite if it is missing, unreadable or dated in the future.",
    )?;
    for source in status["sources"].as_array().into_iter().flatten() {
        let labels = [source["name"].as_str().unwrap_or_default()];
        let record_count = source["records"].as_f64().unwrap_or(f64::INFINITY);
        let age_seconds = source["ageSeconds"].as_f64().unwrap_or(f64::INFINITY);
        records.with_label_values(&labels).set(record_count);
        ages.with_label_values(&labels).set(age_seconds);
    }

    let gauge = |name: &str, help: &str| register(&registry, Gauge::new(name, help)?);
    if let Some(used) = status["quota"]["used"].as_f64() {
        gauge("nvd_quota_used", "Requests to NVD in the current window.")?.set(used);
    }
    if let Some(limit) = status["quota"]["limit"].as_f64() {
        gauge("nvd_quota_limit", "Requests that NVD allows in one window.")?.set(limit);
    }
    if let Some(problems) = status["lastSync"]["problems"].as_array() {
        let count = problems.len() as f64;
        gauge("mirror_sync_problems", "What went wrong in the last sync.")?.set(count);
    }
    Ok(registry)
}

fn new_registry() -> Result<Registry> {
    Registry::new_custom(Some("nvd_mcp".to_owned()), None)
}

/// Adds a metric to a registry, and returns the handle by which it is updated.
fn register<T: Collector + Clone + 'static>(registry: &Registry, metric: T) -> Result<T> {
    registry.register(Box::new(metric.clone()))?;
    Ok(metric)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_source_of_unknown_age_is_infinitely_old_and_an_unknown_quota_is_left_out() {
        let status = json!({"sources": [{"name": "cves", "records": 3}], "quota": {"used": 2}});
        let text = Metrics::new()
            .unwrap()
            .render(&status, KeyNames::Hidden)
            .unwrap();
        let text = text.to_lowercase().replace("+inf", "inf");
        for line in [
            r#"nvd_mcp_mirror_records{source="cves"} 3"#,
            r#"nvd_mcp_mirror_age_seconds{source="cves"} inf"#,
            "nvd_mcp_nvd_quota_used 2",
        ] {
            assert!(text.lines().any(|rendered| rendered == line), "{text}");
        }
        assert!(!text.contains("nvd_quota_limit"), "{text}");
    }
}
