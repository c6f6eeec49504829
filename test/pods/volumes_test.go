//go:build pods

package pods

import (
	"fmt"
	"strings"
	"testing"

	"github.com/plimsoll-io/plimsoll/test/node"
)

// store makes a StatefulSet whose claims are bound to volumes, and go with its pods under a policy.
func (s space) store(name string, replicas int, whenScaled string) {
	s.Helper()
	for i := range replicas {
		s.apply(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: %[1]s-%[2]s-%[3]d}, spec: {capacity: {storage: 1Mi}, accessModes: [ReadWriteOnce],
			claimRef: {namespace: %[1]s, name: data-%[2]s-%[3]d}, hostPath: {path: %[4]q}}}`, s.ns, name, i, s.TempDir())
	}
	s.apply(`
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: %[1]s, labels: {role: store}}
spec:
  replicas: %[2]d
  podManagementPolicy: Parallel
  persistentVolumeClaimRetentionPolicy: {whenScaled: %[3]s}
  selector: {matchLabels: {app: %[1]s}}
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}]
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      containers: [{name: main, image: %[4]q, args: [":8080"], volumeMounts: [{name: data, mountPath: /data}]}]
`, name, replicas, whenScaled, node.IdleImage)
	s.awaitPods("app="+name, replicas)
}

func TestNoStopCorrectionOrRestoreDeletesAClaimUnasked(t *testing.T) {
	t.Parallel()
	for _, groups := range []int{1, 2} {
		t.Run(fmt.Sprint(groups, " groups"), func(t *testing.T) {
			s := parallel(t)
			s.store("a", 2, "Delete")
			if groups == 2 {
				s.store("b", 1, "Retain")
			}
			claims := func() []string {
				return strings.Fields(s.kubectl("get pvc --output=jsonpath={.items[*].metadata.uid}"))
			}
			role := func(spec string) {
				s.apply(`{apiVersion: plimsoll.io/v1alpha1, kind: ScalingRole, metadata: {name: r}, spec: {workloads: {selector: {matchLabels: {role: store}}}, autoscaling: Allowed, %s}}`, spec)
			}
			policy := func(whenScaled string) {
				s.kubectl(`patch statefulset a --type=merge -p {"spec":{"persistentVolumeClaimRetentionPolicy":{"whenScaled":"` + whenScaled + `"}}}`)
			}
			stalled := func(parts ...string) {
				s.eventually(func() error {
					return mentions(s.kubectl("get scalingrole r --output=jsonpath={.status.conditions}"), append(parts, "WouldDeleteVolumes")...)
				})
			}
			const correct = "outOfBounds: Correct, groupRules: [{name: a, hardLimit: 1}]"
			before, pods := claims(), s.kubectl("get pods --output=jsonpath={.items[*].metadata.uid}")
			role("stopped: true")
			stalled("2-to-0")
			role(correct)
			stalled("2-to-1")
			s.equal(pods, s.kubectl("get pods --output=jsonpath={.items[*].metadata.uid}"))

			// The policy comes back during a stop, and the restore is clamped below the earlier count.
			role("")
			policy("Retain")
			role("stopped: true")
			s.awaitPods("app", 0)
			policy("Delete")
			role("groupRules: [{name: a, hardLimit: 1}]")
			s.awaitPods("app", groups)
			role("")
			s.kubectl("scale statefulset a --replicas=2")
			s.awaitPods("app=a", 2)
			s.equal(before, claims())

			s.kubectl("annotate statefulset a plimsoll.io/confirm-scale=2-to-1")
			role(correct)
			s.eventually(func() error { return differ(len(before)-1, len(claims())) })
		})
	}
}
