// The frameworks report to their makers unless told not to. Import this before any of them.

export const NO_TELEMETRY = {
  COPILOTKIT_TELEMETRY_DISABLED: "true",
  DO_NOT_TRACK: "1",
  ENABLE_INSTRUMENTATION: "false",
  LANGSMITH_TRACING: "false",
  OTEL_SDK_DISABLED: "true",
  SCARF_ANALYTICS: "false",
};

Object.assign(process.env, NO_TELEMETRY);
