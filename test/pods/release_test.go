//go:build pods

package pods

import (
	"context"
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/plimsoll-io/plimsoll/test/cluster"
)

// release is Plimsoll's installation, and a space for its namespace.
type release struct{ space }

func plimsoll(t *testing.T) release { return release{space{t, cluster.Namespace}} }

const replicaLabel = "app.kubernetes.io/name=plimsoll"

// The Lease is shorter than by default, so that the tests wait less for a new leader. The guard has
// longer to answer, since a busy machine can hold up a request for seconds.
const (
	shortLease = "--leader-elect-lease-duration=15s"
	testValues = `
image: {tag: test}
guard: {timeoutSeconds: 20}
extraArgs: [` + shortLease + `]
extraKinds:
  - {use: Counts, group: monitoring.coreos.com, version: v1, kind: Alertmanager, resource: alertmanagers}
  - {use: Counts, group: test.plimsoll.io, version: v1, kind: Search, resource: searches}
`
)

func (r release) installed() bool { return strings.TrimSpace(r.helm("list --short")) != "" }

// install installs or upgrades the chart and waits as Helm does. Values are YAML documents.
func (r release) install(values ...string) {
	r.Helper()
	r.apply("%s", r.file("artifacts/manifest/namespace.yaml"))
	command := "upgrade --install plimsoll artifacts/chart --wait --timeout=3m"
	for _, document := range append([]string{testValues}, values...) {
		file, err := os.CreateTemp(env.Dir, "values-*.yaml")
		r.check(err)
		r.check(file.Close())
		r.check(os.WriteFile(file.Name(), []byte(document), 0o600))
		command += " --values=" + file.Name()
	}
	r.helm(command)
}

// awaitRest waits until there are two pods, both are ready, and kube-apiserver passes requests on.
func (r release) awaitRest() []corev1.Pod {
	r.Helper()
	pods := r.awaitPods(replicaLabel, 2)
	r.eventually(func() error {
		return env.Kube.Discovery().RESTClient().Get().AbsPath("/apis/autoscaling.plimsoll.io/v1alpha1/scalers").Do(context.Background()).Error()
	})
	r.check(env.AwaitGuard(context.Background()))
	return pods
}

// holder returns who holds the Lease: a pod's name, then _ and an ID of the process.
func (r release) holder() (holder string) {
	r.Helper()
	r.eventually(func() error {
		lease, err := env.Kube.CoordinationV1().Leases(r.ns).Get(r.Context(), "plimsoll", metav1.GetOptions{})
		if err != nil {
			return err
		}
		holder = ptr.Deref(lease.Spec.HolderIdentity, "")
		return mentions(holder, "_")
	})
	return holder
}

// leader returns the pod that holds the Lease, and the other one.
func (r release) leader() (leader, follower *corev1.Pod) {
	r.Helper()
	r.eventually(func() error {
		pods, holder := r.awaitRest(), r.holder()
		leader, follower = &pods[0], &pods[1]
		if !strings.HasPrefix(holder, leader.Name+"_") {
			leader, follower = follower, leader
		}
		return mentions(holder, leader.Name+"_")
	})
	return leader, follower
}

func restarts(pod *corev1.Pod) int32 { return pod.Status.ContainerStatuses[0].RestartCount }
