# The least that is a whole spec, with one of most things.
settings:
  TTL_SECONDS: {default: 60, min: 1, max: 600, description: How long a record stays fresh.}

endpoints:
  bugs: {path: /bugs, schema: bugs.json, items: list.bug, id: id, keep: {by: [id], ttl: TTL_SECONDS}}

common:
  fields: {description: Keys to keep.}
  metaOnly: {description: No items.}
  pageSize: {description: Items per page.}
  cursor: {type: Text, description: The next page.}

records:
  Meta: {fields: {stale: {type: boolean}}}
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
    rules:
      - {param: exact, needs: [word]}
    examples:
      - {word: crash}
