enums:
  Size:
    description: Its size.
    default: smal
    values: {small: Small., large: Large.}
