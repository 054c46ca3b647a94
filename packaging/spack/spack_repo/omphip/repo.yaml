repo:
  namespace: omphip
  api: v2.0
