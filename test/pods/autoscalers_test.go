//go:build pods

package pods

import "testing"

// An autoscaler asks a Scaler for one replica for each unit of load on the dial, from 1 to 9.
type autoscaler func(s space, scaler string)

const onScaler = "apiVersion: autoscaling.plimsoll.io/v1alpha1, kind: Scaler, name: "

func hpa(s space, scaler string) { hpaOn(s, scaler, onScaler+scaler) }

func keda(s space, scaler string) { kedaOn(s, scaler, onScaler+scaler) }

func hpaOn(s space, name, target string) {
	s.Helper()
	s.apply(`
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: %[1]s}
spec:
  scaleTargetRef: {%[2]s}
  minReplicas: 1
  maxReplicas: 9
  metrics:
    - type: Object
      object:
        describedObject: {apiVersion: v1, kind: ConfigMap, name: dial}
        metric: {name: load}
        target: {type: AverageValue, averageValue: "1"}
`, name, target)
}

func kedaOn(s space, name, target string) {
	s.Helper()
	s.check(startKEDA())
	s.apply(`
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: %[1]s}
spec:
  scaleTargetRef: {%[3]s}
  minReplicaCount: 1
  maxReplicaCount: 9
  triggers: [{type: metrics-api, metadata: {url: %[2]q, valueLocation: value, targetValue: "1"}}]
`, name, s.dialURL(), target)
}

func withEachAutoscaler(t *testing.T, test func(space, autoscaler)) {
	t.Parallel()
	t.Run("HPA", func(t *testing.T) { test(parallel(t), hpa) })
	t.Run("KEDA", func(t *testing.T) { test(parallel(t), keda) })
}
