# What the examples find on the server.
apiVersion: v1
kind: List
items:
- {apiVersion: berth.dev/v1alpha1, kind: Host, metadata: {name: small}, spec: {allocatable: {cpu: "1"}}}
- {apiVersion: berth.dev/v1alpha1, kind: Host, metadata: {name: large}, spec: {allocatable: {cpu: "64"}}}
- {apiVersion: berth.dev/v1alpha1, kind: Host, metadata: {name: gpu-1}, spec: {allocatable: {example.com/gpu: "1"}}}
- {apiVersion: berth.dev/v1alpha1, kind: Host, metadata: {name: gpu-2}, spec: {allocatable: {example.com/gpu: "1"}}}
- {apiVersion: berth.dev/v1alpha1, kind: Pod, metadata: {name: web}, spec: {requests: {cpu: "2"}}}
- {apiVersion: berth.dev/v1alpha1, kind: Pod, metadata: {name: db}, spec: {requests: {cpu: "2"}}}
- {apiVersion: berth.dev/v1alpha1, kind: Pod, metadata: {name: worker-0}, spec: {requests: {example.com/gpu: "1"}}}
- {apiVersion: berth.dev/v1alpha1, kind: Pod, metadata: {name: worker-1}, spec: {requests: {example.com/gpu: "1"}}}
- {apiVersion: berth.dev/v1alpha1, kind: Pool, metadata: {name: ci}, spec: {namespaces: ["*"], reclaimPolicy: Reuse}}
- {apiVersion: berth.dev/v1alpha1, kind: Member, metadata: {name: m1}, spec: {pool: ci, details: {url: "https://m1.example.com"}}}
- {apiVersion: berth.dev/v1alpha1, kind: Pool, metadata: {name: phones}, spec: {namespaces: ["*"]}}
- {apiVersion: berth.dev/v1alpha1, kind: Member, metadata: {name: pixel}, spec: {pool: phones}}
