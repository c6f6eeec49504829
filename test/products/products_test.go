//go:build e2e

// Package products tests the chart's value products. It has a cluster of its own, since it begins
// with a first install and ends with none.
package products

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/plimsoll-io/plimsoll/artifacts"
	"github.com/plimsoll-io/plimsoll/test/cluster"
)

type session struct {
	*testing.T
	*cluster.Cluster
}

func (s session) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s session) try(stdin, command string) (string, error) {
	words := strings.Fields(command)
	return s.Cluster.Run(s.Context(), stdin, words[0], words[1:]...)
}

func (s session) run(stdin, command string) string {
	s.Helper()
	out, err := s.try(stdin, command)
	s.check(err)
	return out
}

// await repeats a command until it prints something, whether it fails or not.
func (s session) await(command, part string) {
	s.Helper()
	for deadline := time.Now().Add(90 * time.Second); ; time.Sleep(100 * time.Millisecond) {
		if out, _ := s.try("", command); strings.Contains(out, part) {
			return
		} else if time.Now().After(deadline) {
			s.Fatalf("%s: %q is not in:\n%s", command, part, out)
		}
	}
}

// hasTemplates checks the names of all templates, each with its enforcement.
func (s session) hasTemplates(want string) {
	s.Helper()
	got := s.run("", "kubectl get scalingroletemplates --no-headers -o custom-columns=:metadata.name,:spec.role.enforcement")
	if got = strings.Join(strings.Fields(got), " "); got != want {
		s.Fatalf("the templates are %q, want %q", got, want)
	}
}

const (
	release = " plimsoll --namespace=" + cluster.Namespace
	chart   = release + " artifacts/chart --values=-"

	rabbitmqCRD = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: rabbitmqclusters.rabbitmq.com}, spec: {
		group: rabbitmq.com, names: {kind: RabbitmqCluster, plural: rabbitmqclusters}, scope: Namespaced, versions: [{name: v1beta1, served: true, storage: true,
		schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {replicas: {type: integer}}}}}}}]}}`
	oldNodePoolCRD = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: kafkanodepools.kafka.strimzi.io}, spec: {
		group: kafka.strimzi.io, names: {kind: KafkaNodePool, plural: kafkanodepools}, scope: Namespaced, versions: [{name: v1beta2, served: true, storage: true,
		schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`
	shrink = `kubectl patch rabbitmqcluster queue --dry-run=server --type=merge -p {"spec":{"replicas":1}}`
)

func TestProducts(t *testing.T) {
	c, err := cluster.Start(t.Context(), cluster.Options{Dir: t.TempDir(), Values: []string{"products: {rabbitmq-operator: {}}"}})
	s := session{t, c}
	s.check(err)
	defer c.Stop()

	t.Log("One install brings the CRD and the template, which waits for its operator and raises no alert.")
	s.hasTemplates("rabbitmq-server Audit")
	s.run("", "kubectl wait --for=condition=Ready scalingroletemplate/rabbitmq-server")
	leader, err := c.Leader(t.Context())
	s.check(err)
	if stuck, err := leader.Metric(t.Context(), "plimsoll_roles_by_state", nil); err != nil || stuck > 0 {
		t.Errorf("%v roles are in a state that raises an alert: %v", stuck, err)
	}

	t.Log("It starts to work when the operator's CRD arrives.")
	s.check(c.Apply(t.Context(), "---\n"+rabbitmqCRD))
	s.run("", "kubectl wait --for=condition=Established crd/rabbitmqclusters.rabbitmq.com")
	s.check(c.Apply(t.Context(), "---\n{apiVersion: rabbitmq.com/v1beta1, kind: RabbitmqCluster, metadata: {name: queue}, spec: {replicas: 3}}"))
	s.await("kubectl get scalingrole queue-rabbitmq-server", "Auditing")
	s.await(shrink, "would have granted 3")

	t.Log("An upgrade adopts the template, and can switch on the whole catalogue.")
	const uid = "kubectl get scalingroletemplate rabbitmq-server -o jsonpath={.metadata.uid}"
	before := s.run("", uid)
	entries, err := artifacts.Catalogue()
	s.check(err)
	values := "products:\n"
	for _, entry := range entries {
		values += fmt.Sprintf("  %s: {enforcement: Enforce}\n", entry.Name)
	}
	// The test cluster has pointed the Service elsewhere, and Install does so again.
	s.check(c.Install(t.Context(), values))
	if after := s.run("", uid); after != before {
		t.Error("the upgrade replaced the template, and so its roles")
	}
	s.run("", "kubectl wait --for=condition=Ready scalingroletemplates --all")
	s.await(shrink, "denied the request")

	t.Log("An entry finds its operator's resource under an older version of its API.")
	s.check(c.Apply(t.Context(), "---\n"+oldNodePoolCRD))
	s.run("", "kubectl wait --for=condition=Established crd/kafkanodepools.kafka.strimzi.io")
	s.check(c.Apply(t.Context(), "---\n{apiVersion: kafka.strimzi.io/v1beta2, kind: KafkaNodePool, metadata: {name: pool, labels: {strimzi.io/cluster: k}}, spec: {replicas: 3, roles: [controller]}}"))
	s.await(`kubectl patch kafkanodepool pool --dry-run=server --type=merge -p {"spec":{"replicas":1}}`, "static controller quorum")
	s.await("kubectl get scalingrole k-strimzi-controller -o yaml", "reason: Covered")
	s.run("", "kubectl delete kafkanodepool pool")

	t.Log("scan gives back the values that are installed.")
	if got := s.run("", "kubectl plimsoll scan -A --values"); strings.Count(got, "enforcement: Enforce") != len(entries) || strings.Count(got, ":") != 1+2*len(entries) {
		t.Errorf("got:\n%s", got)
	}

	t.Log("An unknown name fails, and lists the known ones.")
	if out, err := s.try("products: {rabbit: {}}", "helm upgrade"+chart); err == nil || !strings.Contains(out, `no "rabbit"`) || !strings.Contains(out, "rabbitmq-operator, ") {
		t.Errorf("got %v: %s", err, out)
	}

	uninstall := func() {
		t.Helper()
		s.run("", "helm uninstall"+release)
		s.hasTemplates("")
		s.run("", "kubectl delete crd scalingroletemplates.plimsoll.io")
	}
	s.run(`{"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "db"}, "spec": {"selector": {"matchLabels": {"app": "db"}},
		"template": {"metadata": {"labels": {"app": "db"}}, "spec": {"containers": [{"name": "db", "image": "db"}]}}}}
		{"apiVersion": "plimsoll.io/v1alpha1", "kind": "ScalingRole", "metadata": {"name": "db"}, "spec": {"workloads": {"name": "db"}, "autoscaling": "Forbidden"}}`, "kubectl apply -f -")
	s.await("kubectl plimsoll scan", "Protected: 2.")
	c.KillReplicas()
	uninstall()

	t.Log("The role that is left protects nothing.")
	s.await("kubectl plimsoll scan", "Protected: 0.")

	t.Log("Templates that were never adopted go with an uninstall, or with their product.")
	const two = "products: {nats: {}, minio: {}}"
	s.run(two, "helm install"+chart)
	s.hasTemplates("minio-server Audit nats-jetstream Audit")
	uninstall()
	s.run(two, "helm install"+chart)
	s.run("products: {nats: {enforcement: Enforce}}", "helm upgrade"+chart)
	s.hasTemplates("nats-jetstream Enforce")
	s.run("", "helm rollback"+release)
	s.hasTemplates("minio-server Audit nats-jetstream Audit")
	uninstall()

	t.Log("kubectl needs the CRD first, and so a second apply.")
	manifests := s.run(two, "helm template --kube-version=1.37.0"+chart)
	if out, err := s.try(manifests, "kubectl apply --server-side --force-conflicts -f -"); err != nil && !strings.Contains(out, `no matches for kind "ScalingRoleTemplate"`) {
		t.Fatal(err)
	}
	s.run(manifests, "kubectl apply --server-side --force-conflicts -f -")
	s.hasTemplates("minio-server Audit nats-jetstream Audit")
}
