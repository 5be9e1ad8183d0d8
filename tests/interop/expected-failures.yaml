# Scenarios and single checks of the official conformance suite that need its own fixtures. Any other
# failure fails the run, and so does an entry here that passes.
server:
  - tools-call-simple-text # the tool test_simple_text
  - tools-call-image # the tool test_image_content
  - tools-call-audio # the tool test_audio_content
  - tools-call-embedded-resource # the tool test_embedded_resource
  - tools-call-mixed-content # the tool test_multiple_content_types
  - tools-call-error # the tool test_error_handling
  - tools-call-with-progress # the tool test_tool_with_progress
  - tools-call-with-logging # the tool test_tool_with_logging
  - tools-call-sampling # the tool test_sampling
  - tools-call-elicitation # the tool test_elicitation
  - elicitation-sep1034-defaults # the tool test_elicitation_sep1034_defaults
  - elicitation-sep1330-enums # the tool test_elicitation_sep1330_enums
  - server-stateless:sep-2575-server-rejects-undeclared-capability # the tool test_missing_capability
  - server-stateless:sep-2575-missing-capability-http-400 # the tool test_missing_capability
  - server-stateless:sep-2575-http-server-no-independent-requests-on-stream # the tool test_streaming_elicitation
  - server-stateless:sep-2575-server-no-log-without-loglevel # the tool test_logging_tool
  - input-required-result-basic-elicitation # the tool test_input_required_result_elicitation
  - input-required-result-result-type # the same tool
  - input-required-result-ignore-extra-params # the same tool
  - input-required-result-missing-input-response # the same tool
  - input-required-result-basic-sampling # the tool test_input_required_result_sampling
  - input-required-result-basic-list-roots # the tool test_input_required_result_list_roots
  - input-required-result-request-state # the tool test_input_required_result_request_state
  - input-required-result-multiple-input-requests # the tool test_input_required_result_multiple_inputs
  - input-required-result-capability-check # the tool test_input_required_result_capabilities
  - input-required-result-multi-round # a test_input_required_result tool that asks twice
  - input-required-result-tampered-state # a test_input_required_result tool that signs its state
  - input-required-result-non-tool-request # a prompt that asks for input
  - prompts-get-simple # the prompt test_simple_prompt
  - prompts-get-with-args # the prompt test_prompt_with_arguments
  - prompts-get-embedded-resource # the prompt test_prompt_with_embedded_resource
  - prompts-get-with-image # the prompt test_prompt_with_image
  - completion-complete # the prompt test_prompt_with_arguments
  - resources-read-text # the resource test://static-text
  - resources-read-binary # the resource test://static-binary
  - resources-templates-read # the resource test://template/{id}/data
  - resources-subscribe # the resource test://watched-resource
  - resources-unsubscribe # the resource test://watched-resource

  # The fixture server has logging and sessions. These are optional, and nvd-mcp declares neither.
  - logging-set-level # logging
  - server-sse-multiple-streams:server-sse-multiple-streams-session # a session; only a warning
