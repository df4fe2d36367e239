apiVersion: 1

datasources:
  - name: Prometheus
    uid: prometheus
    type: prometheus
    access: proxy
    url: http://prometheus:9090
    isDefault: true
    jsonData:
      timeInterval: 10s # Prometheus's scrape_interval

  - name: Tempo
    uid: tempo
    type: tempo
    access: proxy
    url: http://tempo:3200
