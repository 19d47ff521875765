-- For wrk: posts the JSON in $BODY, and ends with a line of requests a second, p99 and failures.
wrk.method = "POST"
wrk.body = os.getenv("BODY")
wrk.headers["Content-Type"] = "application/json"

function done(summary, latency)
  local errors = summary.errors
  local failures = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  local rate = summary.requests / summary.duration * 1e6
  print(string.format("%f %f %d", rate, latency:percentile(99) / 1e6, failures))
end
