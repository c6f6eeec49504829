//go:build e2e

package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// template applies a template, named after the namespace, that covers the namespaces with
// that name as a label. It labels this one.
func (s space) template(role string) *unstructured.Unstructured {
	s.Helper()
	s.kubectl("label --overwrite namespace " + s.ns + " " + s.ns + "=on")
	template := s.temporary(`{apiVersion: plimsoll.io/v1alpha1, kind: ScalingRoleTemplate, metadata: {name: %[1]s}, spec: {
		namespaceSelector: {matchLabels: {%[1]s: "on"}}, instanceLabel: instance,
		role: {workloads: {selector: {matchLabels: {role: r}}}, autoscaling: Allowed, %[2]s}}}`, s.ns, role)
	s.kubectl("wait --for=jsonpath={.status.observedGeneration}=" + fmt.Sprint(template.GetGeneration()) + " scalingroletemplate/" + s.ns)
	return template
}

var hash = regexp.MustCompile(`-[0-9a-f]{10}$`)

// awaitRoles waits for these roles, with T for the template's name and # for a hash.
func (s space) awaitRoles(want ...string) {
	s.Helper()
	s.eventually(func() error {
		var list plimsoll.ScalingRoleList
		s.check(admin.List(s.Context(), &list, client.InNamespace(s.ns)))
		var got []string
		for _, role := range list.Items {
			got = append(got, hash.ReplaceAllString(strings.Replace(role.Name, s.ns, "T", 1), "-#"))
		}
		return differ(want, got)
	})
}

func TestRolesComeAndGoWithInstallations(t *testing.T) {
	s := parallel(t)
	s.apply("%s", workload{name: "a", replicas: 2, labels: "role: r, instance: lake, team: x"})
	s.apply("%s", workload{name: "b", replicas: 2, labels: "role: r, instance: lake"})
	template := s.template("floor: 3")
	lake := "lake-" + s.ns
	s.awaitCondition(lake, "Ready", "True/")
	s.grants("a", 0, 1, "role "+lake)

	s.apply("%s", workload{name: "c", replicas: 3, labels: "role: r, instance: Big_Lake"})
	s.apply("%s", workload{name: "lake", replicas: 3})
	s.apply("%s", workload{name: "solo", replicas: 3})
	s.awaitRoles("big-lake-T-#", "lake-T", "lake-T-#", "solo-T")
	status := func(want string) {
		s.eventually(func() error {
			return differ(want, s.kubectl("get scalingroletemplate "+s.ns+" -o jsonpath={.status.readyRoles}/{.status.roles}{.status.notReady}"))
		})
	}
	status("4/4")

	var role plimsoll.ScalingRole
	s.check(s.get(lake, &role))
	s.equal(0, len(role.Labels))
	s.refused("patch scalingrole "+lake+` --type=merge -p {"spec":{"floor":1}}`, "change its spec in ScalingRoleTemplate "+s.ns)
	s.kubectl("delete sts c lake solo")
	s.awaitRoles("lake-T")
	s.template("floorExpression: owner.spec.count")
	status(fmt.Sprintf(`0/1["%s/%s"]`, s.ns, lake))

	s.kubectl("label namespace " + s.ns + " " + s.ns + "-")
	s.awaitRoles()
	s.template("floor: 3")
	s.awaitRoles("lake-T")
	s.check(admin.Delete(t.Context(), template))
	s.awaitRoles()
	s.hasCounts(1, 2)
}

// scalesFreely checks that no role objects to a workload growing, or going to 0.
func (s space) scalesFreely(w workload) {
	s.Helper()
	for _, w.replicas = range []int{2, 0} {
		count, _, err := unstructured.NestedInt64(s.apply("%s", w).Object, "spec", "replicas")
		s.check(err)
		s.equal(int64(w.replicas), count)
	}
}

func TestStackableEntries(t *testing.T) {
	s := parallel(t)
	var entries []string
	for _, product := range products {
		entries = append(entries, "stackable-"+product+": {enforcement: Enforce}")
	}
	for name, manifest := range s.manifests("products: {" + strings.Join(entries, ", ") + "}") {
		if strings.HasPrefix(name, "ScalingRoleTemplate/") {
			s.check(env.Apply(s.Context(), manifest))
		}
	}
	s.kubectl("apply -f artifacts/examples")
	s.kubectl("wait --for=condition=Ready scalingroletemplate/zookeeper-server")
	install := func(s space, product, spec string, groups ...workload) *unstructured.Unstructured {
		owner := s.apply("{apiVersion: %s.stackable.tech/v1alpha1, kind: %s, metadata: {name: my}, spec: {%s}}", product, productKind(product), spec)
		for _, w := range groups {
			component, group, _ := strings.Cut(w.name, "-")
			w.labels = fmt.Sprintf("app.kubernetes.io/name: %s, app.kubernetes.io/instance: my, app.kubernetes.io/component: %s", product, component)
			// A Helm chart of the same product, such as Bitnami's, has the same common labels and no
			// owner. It comes first, so that a role which lists the operator's workload has seen both.
			lookAlike := w
			lookAlike.name, lookAlike.replicas = "chart-"+w.name, 1
			s.apply("%s", lookAlike)
			w.owner, w.labels = owner, w.labels+", stackable.tech/vendor: Stackable, app.kubernetes.io/role-group: "+group
			s.apply("%s", w)
			var members string
			s.awaitRole("my-"+product+"-"+component, func(status plimsoll.ScalingRoleStatus) error {
				members = fmt.Sprint(status.Groups)
				return mentions(members+condition(status.Conditions, "Ready"), w.name, "True/Enforced")
			})
			s.equal(false, strings.Contains(members, lookAlike.name))
			s.scalesFreely(lookAlike)
		}
		return owner
	}
	edit := func(product, role string, replicas int) string {
		return fmt.Sprintf(`patch %scluster my --type=merge -p {"spec":{%q:{"roleGroups":{"default":{"replicas":%d}}}}}`, product, role, replicas)
	}
	for product, run := range map[string]func(space){
		"zookeeper": func(s space) {
			owner := install(s, "zookeeper", "servers: {roleGroups: {default: {replicas: 3}}}", workload{name: "server-default", replicas: 3})
			s.awaitScalers()
			s.refused("scale sts/server-default --replicas=1", "voting member")
			s.refused(edit("zookeeper", "servers", 1), "spec.servers.roleGroups.default.replicas", "voting member", "confirm-scale=default:3-to-1")
			// The operator does not stop a product whose reconciliation is paused.
			s.patch(owner, "spec: {clusterOperation: {stopped: true, reconciliationPaused: true}}")
			s.refused("scale sts/server-default --replicas=0", "floor of 3")
			s.patch(owner, "spec: {clusterOperation: {reconciliationPaused: false}}")
			s.kubectl("scale sts/server-default --replicas=0")
		},
		"kafka": func(s space) {
			install(s, "kafka", "controllers: {roleGroups: {default: {replicas: 3}}}",
				workload{name: "controller-default", replicas: 3}, workload{name: "broker-default", replicas: 3})
			s.awaitScalers()
			s.refused("scale sts/controller-default --replicas=2", "metadata quorum")
			s.refused(edit("kafka", "controllers", 5), "static list of voters")
			s.kubectl("scale sts/broker-default --replicas=1")
		},
		"hdfs": func(s space) {
			owner := install(s, "hdfs", "", workload{name: "journalnode-default", replicas: 3}, workload{name: "datanode-default", replicas: 5})
			s.awaitScalers("datanode-default")
			s.grants("datanode-default", 1, 3, "dfsReplication")
			s.patch(owner, "spec: {clusterConfig: {dfsReplication: 2}}")
			s.awaitFloor("my-hdfs-datanode", 2)
			s.refused("scale sts/journalnode-default --replicas=1", "majority")
		},
		"nifi": func(s space) {
			install(s, "nifi", "nodes: {roleGroups: {default: {replicas: 2}}}", workload{name: "node-default", replicas: 2})
			s.grants("node-default", 0, 1)
			s.refused(edit("nifi", "nodes", 0), "floor of 1")
			s.kubectl(edit("nifi", "nodes", 1))
		},
		"hbase": func(s space) {
			install(s, "hbase", "", workload{name: "regionserver-default", replicas: 2})
			s.grants("regionserver-default", 0, 1)
		},
		"trino": func(s space) {
			install(s, "trino", "", workload{name: "coordinator-default", replicas: 1}, workload{name: "worker-default", replicas: 2})
			s.awaitScalers("worker-default")
			s.grants("worker-default", 0, 0)
			s.refused("scale sts/coordinator-default --replicas=2", "one coordinator")
			s.refused(edit("trino", "coordinators", 2), "one coordinator")
		},
		"superset": func(s space) {
			install(s, "superset", "", workload{kind: "Deployment", name: "beat-default", replicas: 1}, workload{kind: "Deployment", name: "worker-default", replicas: 1})
			s.grants("worker-default", 0, 0)
			s.refused("scale deployment/beat-default --replicas=2", "every report twice")
		},
		"opensearch": func(s space) {
			owner := s.apply(`{apiVersion: opensearch.stackable.tech/v1alpha1, kind: OpenSearchCluster, metadata: {name: my}, spec: {nodes: {roleGroups: {
				default: {replicas: 3}, warm: {replicas: 2, config: {nodeRoles: [warm]}}, front: {replicas: 1, config: {nodeRoles: [coordinating_only]}}}}}}`)
			s.apply("%s", workload{name: "my-nodes-front", replicas: 1, owner: owner})
			s.awaitScalers("my-nodes-front")
			s.kubectl("scale scaler/my-nodes-front --replicas=4")
			s.equal("4", s.kubectl("get opensearchcluster my -o jsonpath={.spec.nodes.roleGroups.front.replicas}"))
			s.refused(edit("opensearch", "nodes", 1), "drains no node")
		},
	} {
		t.Run(product, func(t *testing.T) { run(parallel(t)) })
	}

	t.Run("single node", func(t *testing.T) {
		s := parallel(t)
		operator := workload{kind: "Deployment", name: "operator", replicas: 2, labels: "app.kubernetes.io/component: operator, plimsoll.io/single-node: 'true'"}
		lookAlike := workload{kind: "Deployment", name: "neighbour", replicas: 2, labels: "app.kubernetes.io/component: operator"}
		await := func(want string) {
			s.eventually(func() error { return differ(want, s.kubectl("get deployment operator -o jsonpath={.spec.replicas}")) })
		}
		topology := func(value string) {
			s.eventually(func() error {
				return env.Apply(t.Context(), "apiVersion: config.openshift.io/v1\nkind: Infrastructure\nmetadata: {name: cluster}\nstatus: {infrastructureTopology: "+value+"}")
			})
		}
		s.apply("%s", lookAlike)
		s.apply("%s", operator)
		s.awaitCondition("operator-single-node", "Ready", "True/Enforced")
		s.check(env.Apply(t.Context(), crd("config.openshift.io", "v1", "Infrastructure", "Cluster", "")))
		// Each replica looks for a missing kind by itself, at most 33 s apart, and only its log shows that it has found it.
		time.Sleep(35 * time.Second)
		topology("SingleReplica")
		await("1")
		s.awaitEvent("Deployment/operator", "Corrected", "from 2 to 1")
		s.awaitRoles("operator-single-node")
		s.equal("2", s.kubectl("get deployment neighbour -o jsonpath={.spec.replicas}"))
		s.scalesFreely(lookAlike)
		s.kubectl("delete deployment neighbour")
		s.forcesInVain(operator, "deployment")

		topology("HighlyAvailable")
		s.awaitRole("operator-single-node", func(status plimsoll.ScalingRoleStatus) error { return differ((*int32)(nil), status.Limit) })
		s.eventually(func() error {
			s.apply("%s", operator)
			return differ("2", s.kubectl("get deployment operator -o jsonpath={.spec.replicas}"))
		})
	})
}
