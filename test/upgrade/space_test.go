//go:build upgrade

package upgrade

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/plimsoll-io/plimsoll/test/scaleclient"
)

// space is a test in the namespace of one subject. It uses none of Plimsoll's Go types, so that
// it sees objects as they are stored, and not as one version would decode them.
type space struct {
	*testing.T
	rollout *rollout
	ns      string
}

var apiVersions = map[string]string{
	"ScalingRole": "plimsoll.io/v1alpha1", "ScalingRoleTemplate": "plimsoll.io/v1alpha1",
	"Ledger": "internal.plimsoll.io/v1alpha1", "ScalerRecord": "internal.plimsoll.io/v1alpha1",
	"Scaler": "autoscaling.plimsoll.io/v1alpha1", "StatefulSet": "apps/v1",
}

func (s space) check(err error) {
	s.Helper()
	check(s.T, err)
}

func (s space) eventually(condition func() error) {
	s.Helper()
	deadline := time.Now().Add(time.Minute)
	for err := condition(); err != nil; err = condition() {
		if time.Now().After(deadline) {
			s.Fatal(err)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// object makes an object, given as Kind/name, from fields in YAML's flow style without the braces.
func (s space) object(object, fields string) *unstructured.Unstructured {
	s.Helper()
	kind, name, _ := strings.Cut(object, "/")
	obj := &unstructured.Unstructured{}
	s.check(yaml.Unmarshal(fmt.Appendf(nil, "{apiVersion: %s, kind: %s, %s}", apiVersions[kind], kind, fields), obj))
	obj.SetName(name)
	if kind != "ScalingRoleTemplate" {
		obj.SetNamespace(s.ns)
	}
	return obj
}

func (s space) apply(object, fields string) {
	s.Helper()
	s.check(s.rollout.admin.Apply(s.Context(), client.ApplyConfigurationFromUnstructured(s.object(object, fields)), client.FieldOwner("test")))
}

func (s space) patch(object, fields string) {
	s.Helper()
	patch, err := yaml.YAMLToJSON([]byte("{" + fields + "}"))
	s.check(err)
	s.check(s.rollout.admin.Patch(s.Context(), s.object(object, ""), client.RawPatch(types.MergePatchType, patch)))
}

// group makes a StatefulSet with the label role.
func (s space) group(name, role string, replicas int) {
	s.Helper()
	s.apply("StatefulSet/"+name, fmt.Sprintf(`metadata: {labels: {role: %s}}, spec: {replicas: %d, selector: {matchLabels: {role: %[1]s, group: %[3]s}},
		template: {metadata: {labels: {role: %[1]s, group: %[3]s}}, spec: {containers: [{name: main, image: product}]}}}`, role, replicas, name))
}

// role registers the groups whose label role has its name.
func (s space) role(name, spec string) {
	s.Helper()
	s.apply("ScalingRole/"+name, fmt.Sprintf("spec: {workloads: {selector: {matchLabels: {role: %s}}}, %s}", name, spec))
	s.awaitCondition("ScalingRole/"+name, "Ready=True")
}

func (s space) template(name, role string) {
	s.Helper()
	s.apply("ScalingRoleTemplate/"+name, fmt.Sprintf("spec: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %s}}, role: {%s}}", s.ns, role))
}

// contents gives a fact for each value in an object, such as "Ledger/r.earlier[0].replicas = 5".
func contents(obj *unstructured.Unstructured) facts {
	found := facts{}
	flatten(obj.GetKind()+"/"+obj.GetName(), obj.Object, func(path string, value any) {
		switch value.(type) {
		case map[string]any, []any:
		default:
			found.Insert(fmt.Sprintf("%s = %v", path, value))
		}
	})
	return found
}

func lacks(want, got facts) error {
	if missing := want.Difference(got); len(missing) > 0 {
		return fmt.Errorf("these do not hold:\n%s\nin:\n%s", strings.Join(sets.List(missing), "\n"), strings.Join(sets.List(got.Difference(want)), "\n"))
	}
	return nil
}

func (s space) get(object string) (*unstructured.Unstructured, error) {
	obj := s.object(object, "")
	err := s.rollout.admin.Get(s.Context(), client.ObjectKeyFromObject(obj), obj)
	obj.SetManagedFields(nil)
	return obj, err
}

// holds says whether an object has some fields. It may have others too.
func (s space) holds(object, fields string) error {
	obj, err := s.get(object)
	return cmp.Or(err, lacks(contents(s.object(object, fields)), contents(obj)))
}

func (s space) has(object, fields string) {
	s.Helper()
	s.check(s.holds(object, fields))
}

func (s space) await(object, fields string) {
	s.Helper()
	s.eventually(func() error { return s.holds(object, fields) })
}

func (s space) awaitCount(group string, replicas int32) {
	s.Helper()
	s.await("StatefulSet/"+group, fmt.Sprintf("spec: {replicas: %d}", replicas))
}

// awaitCondition waits for one such as "Ready=True" or "Emergency=True/Recovering", in the status
// of the object's present generation.
func (s space) awaitCondition(object, want string) {
	s.Helper()
	s.eventually(func() error {
		obj, err := s.get(object)
		if err != nil {
			return err
		}
		observed, _, _ := unstructured.NestedInt64(obj.Object, "status", "observedGeneration")
		conditions, _, _ := unstructured.NestedSlice(obj.Object, "status", "conditions")
		for _, c := range conditions {
			c := c.(map[string]any)
			if observed == obj.GetGeneration() && strings.HasPrefix(fmt.Sprintf("%s=%s/%s", c["type"], c["status"], c["reason"]), want) {
				return nil
			}
		}
		return fmt.Errorf("%s of generation %d is not %s: %v", object, obj.GetGeneration(), want, obj.Object["status"])
	})
}

// lasting names the parts of each kind that an upgrade must leave alone. A workload's generation
// would show a count that had moved and come back.
var lasting = map[string][]string{
	"ScalingRole":         {"metadata.uid", "metadata.labels", "metadata.ownerReferences", "spec"},
	"ScalingRoleTemplate": {"metadata.uid", "spec"},
	"Ledger":              {"metadata.uid", "earlier", "emergency"},
	"ScalerRecord":        {"metadata.uid", "perRole", "roles", "targetRefs"},
	"StatefulSet":         {"metadata.uid", "metadata.generation", "spec.replicas"},
}

// stored gives the lasting facts of the namespace's objects, and of the template of its name.
func (s space) stored() facts {
	s.Helper()
	found := facts{}
	for kind, parts := range lasting {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(s.object(kind+"/", "").GroupVersionKind())
		s.check(s.rollout.admin.List(s.Context(), list, client.InNamespace(s.ns)))
		for _, obj := range list.Items {
			if obj.GetNamespace() == metav1.NamespaceNone && obj.GetName() != s.ns {
				continue
			}
			for fact := range contents(&obj) {
				for _, part := range parts {
					if strings.HasPrefix(fact, kind+"/"+obj.GetName()+"."+part) {
						found.Insert(fact)
					}
				}
			}
		}
	}
	return found
}

func (s space) stillHas(before facts) {
	s.Helper()
	if len(before) == 0 {
		s.Fatal("the release stored nothing")
	}
	s.check(lacks(before, s.stored()))
}

// scalers gives a Scaler as each replica serves it.
func (s space) scalers(name string) (targets []scaleclient.Target) {
	s.Helper()
	for _, replica := range s.rollout.Replicas {
		config, err := replica.Direct(s.Context(), s.rollout.Admin)
		s.check(err)
		targets = append(targets, scaleclient.New(config).Scaler(s.ns, name))
	}
	return targets
}

func (s space) grants(target scaleclient.Target, requested, granted int32, warning string) {
	s.Helper()
	answer := target.Set(s.Context(), requested)
	s.check(answer.Err)
	if answer.Spec.Replicas != granted || !strings.Contains(answer.Warning, warning) {
		s.Fatalf("a request for %d got %d and %q; want %d and %q", requested, answer.Spec.Replicas, answer.Warning, granted, warning)
	}
}

// eachGrants makes the same request of both replicas.
func (s space) eachGrants(name string, requested, granted int32, warning string) {
	s.Helper()
	for _, target := range s.scalers(name) {
		s.grants(target, requested, granted, warning)
	}
}

// guardRefuses waits for a direct write to be refused. It is a dry run, since under the release it passes while
// kube-apiserver still has a connection to a replica that has gone.
//
// A replica of the release does not answer at the new chart's paths. As the changelog says, nothing is guarded until a new
// one has led. From then on the write fails, whichever replica it reaches.
func (s space) guardRefuses(name string, requested int32, message string) {
	s.Helper()
	if s.rollout.newChart && !s.rollout.listed {
		return
	} else if s.rollout.mixed() {
		message = ".list.plimsoll.io"
	}
	target := scaleclient.New(s.rollout.Admin).StatefulSet(s.ns, name)
	target.Query = "dryRun=All"
	s.eventually(func() error {
		if err := target.Set(s.Context(), requested).Err; err == nil || !strings.Contains(err.Error(), message) {
			return fmt.Errorf("a direct write of %d got %q; want %q", requested, fmt.Sprint(err), message)
		}
		return nil
	})
}
