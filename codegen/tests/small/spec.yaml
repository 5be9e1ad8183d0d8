# The least that is a whole spec, with one of most things.
settings:
  TTL_SECONDS: {default: 60, min: 1, max: 600, description: How long a record stays fresh.}

enums:
  Size: {description: How large a fix is., default: large, values: {small: One line., large: More.}}
  Doubt: {description: Why there is no size., default: not_fixed, values: {not_fixed: There is no fix.}}
  Estimate: {description: A size or a doubt., anyOf: [Size, Doubt]}

endpoints:
  bugs: {path: /bugs, schema: bugs.json, items: list.bug, id: id, keep: {by: [id], ttl: TTL_SECONDS}}

common:
  fields: {description: Keys to keep.}
  metaOnly: {description: No items.}
  pageSize: {description: Items per page.}
  cursor: {type: Text, description: The next page.}

records:
  Meta: {fields: {stale: {type: boolean}, estimate: {type: Estimate, nullable: true}}}
  Pagination: {fields: {page: {type: integer}}}
  Bug:
    source: bugs
    fields:
      id: {type: string, upper: true}
      labels: {list: string, from: tags, optional: true}
      fixCount: {type: integer, computed: [fixes.url]}

tools:
  - name: find_bugs
    scope: nvd:read
    title: Find bugs
    description: Bugs by word.
    endpoint: bugs
    record: Bug
    page: {default: 2, max: 5, ordering: oldest_first}
    ttl: TTL_SECONDS
    params:
      word: {type: Text, nvd: q, ifEmpty: Try a synonym., description: A word.}
      exact: {type: Boolean, nvd: isExact, description: The whole word.}
      size: {type: Size, aliases: {tiny: small}, description: The size of the fix.}
    rules:
      - {param: exact, needs: [word]}
    examples:
      - {word: crash}
