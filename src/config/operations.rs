//! What an operator watches the gateway by: logs and traces.

use super::{
    section::{Environment, Section},
    values::{headers, web_url},
};
use crate::telemetry;

pub fn telemetry(root: &mut Section, environment: Environment) -> telemetry::Settings {
    root.replace("log_format", environment("AGUI_LOG_FORMAT"));
    let json_logs = root.parsed("log_format", |text| match text {
        "text" | "json" => Ok(text == "json"),
        _ => Err("must be \"text\" or \"json\""),
    });
    let mut traces = root.section("traces");
    traces.replace("url", environment("AGUI_TRACES_URL"));
    let (url, headers) = (traces.parsed("url", web_url), headers(&mut traces));
    telemetry::Settings {
        json_logs: json_logs.unwrap_or(false),
        collector: url.map(|url| telemetry::Collector { url, headers }),
    }
}
