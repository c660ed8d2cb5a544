name: growing-sidecars
description: Modelled on a report of injected proxies that grow on a full node, beside applications at their limits.
source: https://github.com/rancher/rancher/issues/28359
# Reported: the node's size, 126G in use, four proxies that grow from 128M to 1G, and applications whose
# request is their limit. Chosen: four equal applications of one process each, and the proxies' request.
node:
  memory: 128G
pods:
  - metadata: { name: service-1 }
    spec: &service
      containers:
        - name: app
          resources:
            requests: { memory: 30500M }
            limits: { memory: 30500M }
        - name: proxy
          resources:
            requests: { memory: 128M }
  - { metadata: { name: service-2 }, spec: *service }
  - { metadata: { name: service-3 }, spec: *service }
  - { metadata: { name: service-4 }, spec: *service }
usage:
  service-1/app: &app 30500M
  service-1/proxy: &proxy { memory: 128M, burstTo: 1G }
  service-2/app: *app
  service-2/proxy: *proxy
  service-3/app: *app
  service-3/proxy: *proxy
  service-4/app: *app
  service-4/proxy: *proxy
