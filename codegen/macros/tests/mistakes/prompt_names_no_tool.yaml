prompts:
  ask:
    title: Ask
    description: Asks.
    lines: [Use `gets`.]
