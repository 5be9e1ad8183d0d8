enums:
  Size: {description: Its size., default: low, values: {low: Small.}}
  Risk: {description: Its risk., default: low, values: {low: Harmless.}}
  Either:
    description: One of them.
    anyOf: [Size, Risk]
