# The conformance scenarios that tagout cannot pass, and why. Any other failure fails the step,
# and so does a pass of one that is listed here.
server:
  # They call tools that only the suite's fixture server has.
  - elicitation-sep1034-defaults
  - elicitation-sep1330-enums
  - http-custom-header-server-validation
  - input-required-result-basic-elicitation
  - input-required-result-basic-list-roots
  - input-required-result-basic-sampling
  - input-required-result-capability-check
  - input-required-result-ignore-extra-params
  - input-required-result-missing-input-response
  - input-required-result-multi-round
  - input-required-result-multiple-input-requests
  - input-required-result-request-state
  - input-required-result-result-type
  - input-required-result-tampered-state
  - json-schema-2020-12
  - tools-call-audio
  - tools-call-elicitation
  - tools-call-embedded-resource
  - tools-call-error
  - tools-call-image
  - tools-call-mixed-content
  - tools-call-sampling
  - tools-call-simple-text
  - tools-call-with-logging
  - tools-call-with-progress

  # So do these checks. The rest of their scenario must pass.
  - server-stateless:sep-2575-http-server-no-independent-requests-on-stream
  - server-stateless:sep-2575-missing-capability-http-400
  - server-stateless:sep-2575-server-no-log-without-loglevel
  - server-stateless:sep-2575-server-rejects-undeclared-capability

  # They ask for the fixture server's prompts.
  - completion-complete
  - input-required-result-non-tool-request
  - prompts-get-embedded-resource
  - prompts-get-simple
  - prompts-get-with-args
  - prompts-get-with-image

  # They ask for the fixture server's resources.
  - resources-read-binary
  - resources-read-text
  - resources-subscribe
  - resources-templates-read
  - resources-unsubscribe

  # In 2025-11-25 these only warn that there is no session to test. Sessions are optional, and
  # tagout keeps none: each call says who it is.
  - server-sse-polling
  - server-sse-multiple-streams:server-sse-multiple-streams-session
