// Unless told not to, the frameworks report to their makers and look for a cloud's metadata server.
// Import this before any of them.

export const NO_TELEMETRY = {
  AWS_EC2_METADATA_DISABLED: "true",
  COPILOTKIT_TELEMETRY_DISABLED: "true",
  DO_NOT_TRACK: "1",
  ENABLE_INSTRUMENTATION: "false",
  LANGSMITH_TRACING: "false",
  LITELLM_LOCAL_MODEL_COST_MAP: "True",
  NO_GCE_CHECK: "true",
  OTEL_SDK_DISABLED: "true",
  SCARF_ANALYTICS: "false",
};

Object.assign(process.env, NO_TELEMETRY);
