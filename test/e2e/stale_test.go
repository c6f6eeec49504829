//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/plimsoll-io/plimsoll/test/cluster"
	"github.com/plimsoll-io/plimsoll/test/scaleclient"
)

// backedUp reads an object as a backup keeps it: with no UID, version, owners or status.
func (s space) backedUp(apiVersion, kind, name string) *unstructured.Unstructured {
	s.Helper()
	obj := s.parse(fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s}}", apiVersion, kind, name))
	s.check(s.get(name, obj))
	labels, annotations := obj.GetLabels(), obj.GetAnnotations()
	obj.Object["metadata"] = map[string]any{"name": name}
	obj.SetLabels(labels)
	obj.SetAnnotations(annotations)
	delete(obj.Object, "status")
	return obj
}

func TestAStopComesBackFromABackup(t *testing.T) {
	was := parallel(t)
	was.groups(5)
	was.role("floor: 3, stopped: true")
	was.awaitCounts(0)
	backup := map[string]*unstructured.Unstructured{
		"ledger":   was.backedUp("internal.plimsoll.io/v1alpha1", "Ledger", "r"),
		"role":     was.backedUp("plimsoll.io/v1alpha1", "ScalingRole", "r"),
		"workload": was.backedUp("apps/v1", "StatefulSet", "a"),
	}
	// Velero takes the first order.
	for _, order := range []string{"ledger role workload", "ledger workload role", "role workload ledger", "role ledger workload", "workload role ledger", "workload ledger role"} {
		t.Run(order, func(t *testing.T) {
			s := parallel(t)
			for name := range strings.FieldsSeq(order) {
				obj := backup[name].DeepCopy()
				obj.SetNamespace(s.ns)
				s.check(admin.Create(t.Context(), obj))
				if name == "role" {
					s.awaitCondition("r", "Stopped", "True/")
				}
			}
			s.patch(s.parse(roleManifest("r", "")), "spec: {stopped: false}")
			s.awaitCounts(5)
		})
	}
}

func TestASpentConfirmationOutlivesItsRole(t *testing.T) {
	t.Parallel()
	t.Run("the role is replaced", func(t *testing.T) {
		s := parallel(t)
		const role = "scaleDown: {allow: Confirmed}"
		s.apply("%s", workload{name: "a", replicas: 5, pods: true, confirm: "5-to-3"})
		s.role(role)
		s.kubectl("scale sts/a --replicas=3")
		s.kubectl("scale sts/a --replicas=5")
		s.play("a", ".....")
		s.kubectl("delete scalingrole r")
		s.role(role)
		s.refused("scale sts/a --replicas=3", "confirms it")
	})
	t.Run("a template's workload is created again", func(t *testing.T) {
		s := parallel(t)
		a := workload{name: "a", replicas: 5, confirm: "5-to-0", labels: "role: r, instance: x"}
		s.template("removal: Confirmed")
		s.apply("%s", a)
		s.awaitScalers("a")
		s.kubectl("delete sts a")
		s.awaitRoles()
		s.apply("%s", a)
		s.awaitScalers("a")
		s.refused("delete sts a", "confirmed as 5-to-0")
	})
}

func TestARoleMovesFromWorkloadsToTheirOperatorsCounts(t *testing.T) {
	s := parallel(t)
	// The Search is older than its StatefulSets, and so are its versions.
	s.apply("%s", search("{name: a, count: 3}, {name: b, count: 3}"))
	s.groups(3, 4)
	s.role("floor: 4")
	s.grants("b", 3, 3)
	s.role(nodeSets + ", floor: 4")
	s.eventually(func() error { return s.scaler("a").Set(t.Context(), 2).Err })
	s.kubectl(`patch search/product --type=json -p [{"op":"add","path":"/spec/nodeSets/1/count","value":2}]`)
	s.equal([]int{2, 2}, s.declared())
}

func TestTheGuardDoesNotGoByABrokenWatchOnRoles(t *testing.T) {
	s := alone(t)
	s.groups(3)
	s.apply("%s", workload{name: "b", replicas: 3, labels: "role: new"})
	s.withoutWatch("scalingroles", func() {
		s.role("floor: 3")
		env.Replicas[1].Stop()
	})
	s.apply("%s", roleManifest("new", "workloads: {name: b}, floor: 3"))
	s.refused("scale sts/b --replicas=1", "floor of 3")
}

func TestAKindWhoseServedVersionChangesIsStillJudged(t *testing.T) {
	s := alone(t)
	s.temporary("%s", strings.Replace(testKind("Mover", plainScale)[len("---\n"):], "versions:\n", `versions:
    - {name: v2, served: true, storage: false, subresources: {`+plainScale+`}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`, 1))
	s.reconfigure("extraKinds: [{use: Workload, group: test.plimsoll.io, version: v1, kind: Mover, resource: movers}]")
	s.apply("{apiVersion: test.plimsoll.io/v1, kind: Mover, metadata: {name: a}, spec: {replicas: 3}}")
	s.role("workloads: {apiVersion: test.plimsoll.io/v1, kind: Mover, name: a}, floor: 3")
	const lower = `patch movers.v1.test.plimsoll.io a --type=merge -p {"spec":{"replicas":1}}`
	s.awaitRefusal(lower, "floor of 3")

	// The replicas watch the preferred version, which goes. Only the one that does not lead is idle.
	leader, err := env.Leader(t.Context())
	s.check(err)
	idle := env.Replicas[1-slices.Index(env.Replicas, leader)]
	var missed atomic.Bool
	idle.Intercept(func(w http.ResponseWriter, req *http.Request, apiserver http.Handler) {
		missed.CompareAndSwap(false, req.URL.Path == "/apis/test.plimsoll.io/v2/movers")
		route(w, req, apiserver)
	})
	defer idle.Intercept(route)
	s.kubectl(`patch crd movers.test.plimsoll.io --type=json -p [{"op":"remove","path":"/spec/versions/0"}]`)
	s.eventually(func() error { return differ(true, missed.Load()) })
	leader.Kill()
	s.eventually(func() error {
		_, err := idle.Get(t.Context(), "/readyz")
		return err
	})
	for range 20 {
		s.refused(lower, "floor of 3")
	}
}

func TestARestoredEtcdIsJudgedByWhatItStores(t *testing.T) {
	s := space{T: t}
	c, err := cluster.Start(t.Context(), cluster.Options{Dir: t.TempDir(), NoControllers: true})
	s.check(err)
	t.Cleanup(c.Stop)
	manifests := []string{workload{name: "a", replicas: 2}.String(), workload{name: "b", replicas: 2}.String(), roleManifest("r", "floor: 4")}
	s.check(c.Apply(t.Context(), strings.Join(manifests, "---\n")))
	api := scaleclient.New(c.Admin)
	s.eventually(func() error { return api.Scaler("default", "a").Get(t.Context()).Err })
	restore, err := c.SnapshotEtcd()
	s.check(err)
	// So many writes follow that the versions after the restore stay lower than those in the caches.
	for i := range int32(300) {
		s.check(api.StatefulSet("default", "b").Set(t.Context(), 3+i%2).Err)
	}
	s.check(restore(t.Context()))
	for _, replica := range c.Replicas {
		config, err := replica.Direct(t.Context(), c.User(hpaUser))
		s.check(err)
		through := scaleclient.New(config)
		s.eventually(func() error { return through.Scaler("default", "a").Update(t.Context(), 1).Err })
		s.equal(int32(2), api.StatefulSet("default", "a").Get(t.Context()).Spec.Replicas)
		s.eventually(func() error { return differ(int32(2), through.Scaler("default", "b").Get(t.Context()).Spec.Replicas) })
	}
	// The ledger and the caches take writes again.
	s.eventually(func() error { return api.Scaler("default", "b").Set(t.Context(), 3).Err })
	s.equal(int32(1), api.Scaler("default", "a").Set(t.Context(), 1).Spec.Replicas)
}
