//go:build e2e

package e2e

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	autoscaling "github.com/plimsoll-io/plimsoll/pkg/apis/autoscaling/v1alpha1"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/test/cluster"
	"github.com/plimsoll-io/plimsoll/test/scaleclient"
)

// unset leaves a count out of a manifest.
const unset = -1

// workload describes a manifest. Labels are in YAML's flow style, without the braces.
type workload struct {
	kind, name        string
	replicas          int
	labels, podLabels string
	owner             *unstructured.Unstructured
	image, env        string
	confirm           string
	// pods makes status.replicas follow the count, as an HPA needs. Otherwise a StatefulSet
	// waits for ever for its first pod, which is cheaper.
	pods bool
	// port declares the one on which a test can play the pods' server.
	port bool
}

func (w workload) String() string {
	var owner, count, policy, ports string
	if w.owner != nil {
		owner = fmt.Sprintf("{apiVersion: %s, kind: %s, name: %s, uid: %s, controller: true}", w.owner.GetAPIVersion(), w.owner.GetKind(), w.owner.GetName(), w.owner.GetUID())
	}
	metadata := fmt.Sprintf("metadata: {name: %s, labels: {%s}, ownerReferences: [%s]}", w.name, cmp.Or(w.labels, "role: r"), owner)
	if w.confirm != "" {
		metadata = strings.TrimSuffix(metadata, "}") + ", annotations: {plimsoll.io/confirm-scale: " + w.confirm + "}}"
	}
	if w.kind == "Pool" {
		if w.replicas != unset {
			count = fmt.Sprintf("size: {wanted: %d}", w.replicas)
		}
		return fmt.Sprintf("apiVersion: test.plimsoll.io/v1\nkind: Pool\n%s\nspec: {%s}\nstatus: {pods: group=%s}", metadata, count, w.name)
	}
	if w.replicas != unset {
		count = fmt.Sprint("replicas: ", w.replicas)
	}
	if w.port {
		ports = fmt.Sprintf(", ports: [{name: http, containerPort: %d}]", cluster.PodPort)
	}
	if w.pods {
		policy = "podManagementPolicy: Parallel"
	}
	return fmt.Sprintf(`apiVersion: apps/v1
kind: %[1]s
%[2]s
spec:
  %[3]s
  %[4]s
  selector: {matchLabels: {app: product, group: %[5]s}}
  template:
    metadata: {labels: {app: product, group: %[5]s, %[6]s}}
    spec: {containers: [{name: main, image: %[7]s, env: [%[8]s]%[9]s}]}
`, cmp.Or(w.kind, "StatefulSet"), metadata, count, policy, w.name, w.podLabels, cmp.Or(w.image, "product"), w.env, ports)
}

// groups makes the StatefulSets a, b, c and so on.
func (s space) groups(counts ...int) {
	s.Helper()
	for i, n := range counts {
		s.group(workload{name: string(rune('a' + i)), replicas: n})
	}
}

func (s space) group(w workload) {
	s.Helper()
	if s.counted {
		s.declare(w)
	} else {
		s.apply("%s", w)
	}
}

func (s space) product(spec string) *unstructured.Unstructured {
	s.Helper()
	return s.apply("{apiVersion: test.plimsoll.io/v1, kind: Product, metadata: {name: product}, spec: {%s}}", spec)
}

// roleManifest selects the label role=r and allows autoscaling, unless spec says otherwise.
func roleManifest(name, spec string) string {
	if !strings.Contains(spec, "workloads:") {
		spec = "workloads: {selector: {matchLabels: {role: r}}}, " + spec
	}
	if own, _, _ := strings.Cut(spec, "groupRules"); !strings.Contains(own, "autoscaling:") {
		spec = "autoscaling: Allowed, " + spec
	}
	return fmt.Sprintf("apiVersion: plimsoll.io/v1alpha1\nkind: ScalingRole\nmetadata: {name: %s}\nspec: {%s}\n", name, spec)
}

// role applies the role r, and waits as kstatus would.
func (s space) role(spec string) { s.Helper(); s.namedRole("r", spec) }

func (s space) namedRole(name, spec string) {
	s.Helper()
	if s.counted && !strings.Contains(spec, "workloads:") {
		spec = nodeSets + ", " + spec
	}
	obj := s.apply("%s", roleManifest(name, spec))
	s.eventually(func() error {
		s.check(s.get(name, obj))
		result, err := status.Compute(obj)
		if err == nil && result.Status == status.InProgressStatus {
			return fmt.Errorf("role %s: %s", name, result.Message)
		}
		return err
	})
}

func (s space) awaitRole(name string, check func(plimsoll.ScalingRoleStatus) error) {
	s.Helper()
	s.eventually(func() error {
		var role plimsoll.ScalingRole
		if err := s.get(name, &role); err != nil {
			return err
		}
		return cmp.Or(differ(role.Generation, role.Status.ObservedGeneration), check(role.Status))
	})
}

// condition gives a condition as "True/Reason: message", or "absent".
func condition(conditions []metav1.Condition, conditionType string) string {
	if c := meta.FindStatusCondition(conditions, conditionType); c != nil {
		return fmt.Sprintf("%s/%s: %s", c.Status, c.Reason, c.Message)
	}
	return "absent"
}

func (s space) awaitCondition(role, conditionType string, parts ...string) {
	s.Helper()
	s.awaitRole(role, func(status plimsoll.ScalingRoleStatus) error {
		return mentions(condition(status.Conditions, conditionType), parts...)
	})
}

func (s space) awaitScaler(name string, check func(autoscaling.ScalerStatus) error) {
	s.Helper()
	s.eventually(func() error {
		var scaler autoscaling.Scaler
		if err := s.get(name, &scaler); err != nil {
			return err
		}
		return check(scaler.Status)
	})
}

func (s space) awaitScalers(want ...string) {
	s.Helper()
	s.eventually(func() error {
		var list autoscaling.ScalerList
		err := env.Kube.Discovery().RESTClient().Get().AbsPath("/apis", autoscaling.GroupVersion.String(), "namespaces", s.ns, "scalers").Do(s.Context()).Into(&list)
		var got []string
		for _, scaler := range list.Items {
			got = append(got, scaler.Name)
		}
		return cmp.Or(err, differ(want, got))
	})
}

// counts gives the desired counts of the groups, by name.
func (s space) counts() (counts []int) {
	s.Helper()
	if s.counted {
		return s.declared()
	}
	list, err := env.Kube.AppsV1().StatefulSets(s.ns).List(s.Context(), metav1.ListOptions{})
	s.check(err)
	for _, sts := range list.Items {
		counts = append(counts, int(*sts.Spec.Replicas))
	}
	return counts
}

func (s space) hasCounts(want ...int) { s.Helper(); s.equal(want, s.counts()) }

func (s space) awaitCounts(want ...int) {
	s.Helper()
	s.eventually(func() error { return differ(want, s.counts()) })
}

func (s space) scaler(name string) scaleclient.Target {
	return scaleclient.New(asEditor).Scaler(s.ns, name)
}

// grants asks a Scaler for a count, and checks the answer. A refusal must say some things.
func (s space) grants(name string, requested, granted int32, parts ...string) {
	s.Helper()
	answer := s.scaler(name).Set(s.Context(), requested)
	s.check(answer.Err)
	s.equal(granted, answer.Spec.Replicas)
	if requested == granted && len(parts) == 0 {
		s.equal("", answer.Warning)
	} else {
		s.contains(answer.Warning, append(parts, fmt.Sprint("Requested ", requested, " replica"))...)
	}
}

func (s space) fails(answer scaleclient.Answer, code int, parts ...string) {
	s.Helper()
	s.equal(code, answer.Code)
	s.contains(answer.Err.Error(), parts...)
}

func (s space) denies(name string, requested int32, parts ...string) {
	s.Helper()
	s.fails(s.scaler(name).Set(s.Context(), requested), http.StatusForbidden, parts...)
}

func scaleOf(name string, replicas int32) *autoscalingv1.Scale {
	return &autoscalingv1.Scale{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: autoscalingv1.ScaleSpec{Replicas: replicas}}
}

// dial sets the load that an autoscaler reads. It asks for one replica for each unit.
func (s space) dial(load any) {
	s.Helper()
	s.apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: dial}, data: {load: "%v"}}`, load)
}

func onScaler(name string) string {
	return "apiVersion: autoscaling.plimsoll.io/v1alpha1, kind: Scaler, name: " + name
}

const onStatefulSet = "apiVersion: apps/v1, kind: StatefulSet, name: a"

// eager lifts the HPA's limit on how fast it scales up.
const eager = "behavior: {scaleUp: {policies: [{type: Pods, value: 100, periodSeconds: 1}]}, scaleDown: {stabilizationWindowSeconds: 0}}"

func hpa(target string, least, most int) string {
	return fmt.Sprintf(`apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: h}
spec:
  scaleTargetRef: {%s}
  minReplicas: %d
  maxReplicas: %d
  %s
  metrics:
    - type: Object
      object: {describedObject: {apiVersion: v1, kind: ConfigMap, name: dial}, metric: {name: load}, target: {type: AverageValue, averageValue: "1"}}
`, target, least, most, eager)
}

func (s space) dialURL() string { return env.DialURL + "/" + s.ns + "/dial/load" }

func (s space) scaledObject(target, spec string) string {
	return fmt.Sprintf(`apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: k}
spec: {
  scaleTargetRef: {%s}, pollingInterval: 1, cooldownPeriod: 1, advanced: {horizontalPodAutoscalerConfig: {%s}},
  triggers: [{type: metrics-api, metadata: {url: %q, valueLocation: value, targetValue: "1"}}], %s}
`, target, eager, s.dialURL(), spec)
}

// acted returns once the leader has done all that a role's present state calls for. A test calls it
// before it checks that nothing has happened.
//
// The leader stores a break-glass time that it ignores, from a live view, and makes its move in
// the same turn. So that turn is over once it has been stored and no turn is under way.
func (s space) acted(role string) {
	s.Helper()
	mark := fmt.Sprint("mark-", rand.Uint32())
	s.kubectl("annotate scalingrole " + role + " plimsoll.io/audit-until=" + mark)
	s.eventually(func() error {
		var stored ledger.Ledger
		return cmp.Or(s.get(role, &stored), differ(mark, stored.IgnoredAuditUntil))
	})
	s.eventually(func() error {
		return differ(0.0, s.metric("controller_runtime_active_workers", map[string]string{"controller": "moves"}))
	})
	s.kubectl("annotate scalingrole " + role + " plimsoll.io/audit-until-")
}

// direct is a group's own count, as a person writes it.
func (s space) direct(name string) scaleclient.Target {
	if s.counted {
		return scaleclient.New(env.Admin).Field("test.plimsoll.io/v1", "searches", s.ns, "product", countOf(name))
	}
	return scaleclient.New(asEditor).StatefulSet(s.ns, name)
}

// confirm confirms a change to the group a.
func (s space) confirm(value string) {
	s.Helper()
	if s.counted {
		s.kubectl("annotate --overwrite search/product plimsoll.io/confirm-scale=a:" + value)
	} else {
		s.kubectl("annotate --overwrite sts/a plimsoll.io/confirm-scale=" + value)
	}
}
