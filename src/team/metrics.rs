//! What the team server tells Prometheus.

use std::time::Duration;

use prometheus::{
    GaugeVec, HistogramOpts, HistogramVec, IntCounter, IntCounterVec, IntGauge, Opts, Registry,
    Result, TextEncoder, core::Collector,
};
use serde_json::Value;

const SECONDS: [f64; 9] = [0.001, 0.005, 0.025, 0.1, 0.5, 1.0, 5.0, 15.0, 60.0];

pub struct Metrics {
    general: Registry,
    /// Kept apart, because it names keys.
    by_key: Registry,
    requests: IntCounterVec,
    calls: IntCounterVec,
    call_seconds: HistogramVec,
    key_calls: IntCounterVec,
    pub connections: IntGauge,
    pub activity_lost: IntCounter,
}

fn registry() -> Result<Registry> {
    Registry::new_custom(Some("nvd_mcp".to_owned()), None)
}

fn added<T: Collector + Clone + 'static>(registry: &Registry, metric: Result<T>) -> Result<T> {
    metric.and_then(|metric| registry.register(Box::new(metric.clone())).map(|()| metric))
}

impl Metrics {
    pub fn new() -> Result<Self> {
        let (general, by_key) = (registry()?, registry()?);
        let counter =
            |name, help, labels: &[&str]| IntCounterVec::new(Opts::new(name, help), labels);
        let seconds = HistogramOpts::new("tool_call_seconds", "How long tool calls take.")
            .buckets(SECONDS.into());
        Ok(Self {
            requests: added(
                &general,
                counter(
                    "http_requests_total",
                    "Requests answered.",
                    &["route", "status"],
                ),
            )?,
            calls: added(
                &general,
                counter(
                    "tool_calls_total",
                    "Tool calls.",
                    &["tool", "via", "outcome"],
                ),
            )?,
            call_seconds: added(&general, HistogramVec::new(seconds, &["tool"]))?,
            key_calls: added(
                &by_key,
                counter("key_calls_total", "Tool calls by each key.", &["key"]),
            )?,
            connections: added(
                &general,
                IntGauge::new("http_connections", "Open connections."),
            )?,
            activity_lost: added(
                &general,
                IntCounter::new("activity_lost_total", "Calls that could not be recorded."),
            )?,
            general,
            by_key,
        })
    }

    pub fn count_request(&self, route: &str, status: &str) {
        self.requests.with_label_values(&[route, status]).inc();
    }

    pub fn count_call(&self, tool: &str, via: &str, outcome: &str, took: Duration) {
        self.calls.with_label_values(&[tool, via, outcome]).inc();
        self.call_seconds
            .with_label_values(&[tool])
            .observe(took.as_secs_f64());
    }

    pub fn count_call_by(&self, key: &str) {
        self.key_calls.with_label_values(&[key]).inc();
    }

    /// `status` is the `data` of `nvd_status`.
    pub fn render(&self, status: &Value, names_keys: bool) -> Result<String> {
        let current = registry()?;
        let gauge = |name, help, labels: &[&str]| {
            added(&current, GaugeVec::new(Opts::new(name, help), labels))
        };
        for (name, help, key) in [
            ("mirror_records", "Records in the mirror.", "records"),
            (
                "mirror_age_seconds",
                "The age of each source; infinite if it is missing, unreadable or dated in the future.",
                "ageSeconds",
            ),
        ] {
            let gauge = gauge(name, help, &["source"])?;
            for source in status["sources"].as_array().into_iter().flatten() {
                gauge
                    .with_label_values(&[source["name"].as_str().unwrap_or_default()])
                    .set(source[key].as_f64().unwrap_or(f64::INFINITY));
            }
        }
        let problems = status["lastSync"]["problems"]
            .as_array()
            .map(|problems| problems.len() as f64);
        for (name, help, value) in [
            (
                "nvd_quota_used",
                "Requests to NVD in the current window.",
                status["quota"]["used"].as_f64(),
            ),
            (
                "nvd_quota_limit",
                "Requests that NVD allows in one window.",
                status["quota"]["limit"].as_f64(),
            ),
            (
                "mirror_sync_problems",
                "What went wrong in the last sync.",
                problems,
            ),
        ] {
            if let Some(value) = value {
                gauge(name, help, &[])?
                    .with_label_values::<&str>(&[])
                    .set(value);
            }
        }
        let shown = [&self.general, &current]
            .into_iter()
            .chain(names_keys.then_some(&self.by_key));
        TextEncoder::new().encode_to_string(&shown.flat_map(Registry::gather).collect::<Vec<_>>())
    }
}
