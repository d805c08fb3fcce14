apiVersion: v2
name: shop
version: 1.0.0
appVersion: 1.4.0
dependencies:
  - {name: cache, version: 1.x, alias: sessions}
