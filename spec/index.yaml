# Tools are listed in this order.
include: [settings.yaml, enums.yaml, tools.yaml, mirror.yaml, triage.yaml, team.yaml, findings.yaml, portfolio.yaml, guidance.yaml]
