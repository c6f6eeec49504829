package catalogue_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/plimsoll-io/plimsoll/internal/cluster/ask"
	"github.com/plimsoll-io/plimsoll/internal/model/answers"
	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/catalogue"
	"github.com/plimsoll-io/plimsoll/internal/model/findings"
	"github.com/plimsoll-io/plimsoll/internal/model/templates"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	"github.com/plimsoll-io/plimsoll/internal/plugin/snapshot"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

const namespace = "data"

// fixture is testdata/NAME.yaml: the objects of one namespace, and what an entry must make of them.
type fixture struct {
	Objects []object `json:"objects"`
	// Roles has the groups of each role that has any. No other object may be in a role.
	Roles  map[string][]string `json:"roles"`
	Writes []write             `json:"writes"`
}

// fields are merged into an object, as by a JSON merge patch.
type fields struct {
	Labels map[string]any `json:"labels"`
	Spec   map[string]any `json:"spec"`
}

type object struct {
	fields
	Name string `json:"name"`
	// Kind is StatefulSet, which is the default, Deployment, or one of the entry's kinds.
	Kind string `json:"kind"`
	// Like names an earlier object to begin with, and Owner one that controls this one.
	Like  string `json:"like"`
	Owner string `json:"owner"`
	// Autoscaled gives it an HPA.
	Autoscaled bool `json:"autoscaled"`
}

type edit struct {
	fields
	To      string `json:"to"`
	Confirm string `json:"confirm"`
}

type write struct {
	edit
	Why string `json:"why"`
	// Given are edits that are made beforehand, and not judged.
	Given      []edit `json:"given"`
	Autoscaler bool   `json:"autoscaler"`
	ViaScale   bool   `json:"viaScale"`
	// Answer gives the object ready pods that all answer a probe with this. Without it, there are no pods.
	Answer string `json:"answer"`
	// Refused is a part of the refusal. Without it, the write must pass with no warning.
	Refused string `json:"refused"`
}

// world is a namespace under one entry. Its methods leave it as it is.
type world struct {
	entry   catalogue.Entry
	objects []*unstructured.Unstructured
	hpas    []*findings.Autoscaler
	answer  string
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readFixture(t *testing.T, entry catalogue.Entry) (f fixture, w world) {
	data, err := os.ReadFile(filepath.Join("testdata", entry.Name+".yaml"))
	must(t, err)
	// Strict YAML would take a key beside << for a repeated one.
	data, err = yaml.YAMLToJSON(data)
	must(t, err)
	must(t, yaml.UnmarshalStrict(data, &f))
	w.entry = entry
	for _, o := range f.Objects {
		base := &unstructured.Unstructured{}
		if o.Like != "" {
			base = w.get(t, o.Like).DeepCopy()
		}
		base.SetGroupVersionKind(w.kind(t, cmp.Or(o.Kind, base.GetKind(), "StatefulSet")).GroupVersionKind)
		base.SetNamespace(namespace)
		base.SetName(o.Name)
		base.SetResourceVersion("1")
		if o.Owner != "" {
			owner := w.get(t, o.Owner)
			base.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GroupVersionKind())})
		}
		if w.objects = append(w.objects, edit{fields: o.fields}.on(t, base)); o.Autoscaled {
			w.hpas = append(w.hpas, findings.FromHPA(&autoscalingv2.HorizontalPodAutoscaler{
				ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: o.Name},
				Spec:       autoscalingv2.HorizontalPodAutoscalerSpec{ScaleTargetRef: autoscalingv2.CrossVersionObjectReference{APIVersion: "apps/v1", Kind: base.GetKind(), Name: o.Name}},
			}))
		}
	}
	return f, w
}

// on returns a copy of an object with the edit made.
func (e edit) on(t *testing.T, obj *unstructured.Unstructured) *unstructured.Unstructured {
	metadata := map[string]any{}
	patch := map[string]any{"metadata": metadata}
	if e.Labels != nil {
		metadata["labels"] = e.Labels
	}
	if e.Confirm != "" {
		metadata["annotations"] = map[string]any{plimsoll.ConfirmScaleAnnotation: e.Confirm}
	}
	if e.Spec != nil {
		patch["spec"] = e.Spec
	}
	original, err := obj.MarshalJSON()
	must(t, err)
	data, err := json.Marshal(patch)
	must(t, err)
	data, err = jsonpatch.MergePatch(original, data)
	must(t, err)
	edited := &unstructured.Unstructured{}
	must(t, edited.UnmarshalJSON(data))
	return edited
}

func (w world) kind(t *testing.T, name string) *workloads.Kind {
	if kind := workloads.Builtin(schema.GroupKind{Group: "apps", Kind: name}); kind != nil {
		return kind
	}
	i := slices.IndexFunc(w.entry.Kinds, func(k catalogue.Kind) bool { return k.Kind == name })
	if i < 0 {
		t.Fatalf("the entry's kinds lack %s", name)
	}
	k := w.entry.Kinds[i]
	return &workloads.Kind{GroupVersionKind: schema.GroupVersionKind{Group: k.Group, Version: k.Version, Kind: k.Kind}, Resource: k.Resource, ReplicasPath: workloads.Path(k.ReplicasPath)}
}

func (w world) index(t *testing.T, name string) int {
	i := slices.IndexFunc(w.objects, func(obj *unstructured.Unstructured) bool { return obj.GetName() == name })
	if i < 0 {
		t.Fatalf("the fixture has no object %q", name)
	}
	return i
}

func (w world) get(t *testing.T, name string) *unstructured.Unstructured {
	return w.objects[w.index(t, name)]
}

func (w world) after(t *testing.T, edits []edit) world {
	w.objects = slices.Clone(w.objects)
	for _, e := range edits {
		w.objects[w.index(t, e.To)] = e.on(t, w.get(t, e.To))
	}
	return w
}

func (w world) workload(t *testing.T, obj *unstructured.Unstructured) *workloads.Workload {
	if obj == nil {
		return nil
	}
	data, err := obj.MarshalJSON()
	must(t, err)
	parsed, err := w.kind(t, obj.GetKind()).Parse(data)
	must(t, err)
	return parsed
}

// pending lists the roles that the entry's templates have yet to generate for a workload, under Enforce.
func (w world) pending(s *snapshot.Snapshot, workload *workloads.Workload) (roles []*plimsoll.ScalingRole) {
	for _, obj := range w.entry.Objects(catalogue.Options{Enforcement: plimsoll.EnforcementEnforce}, true) {
		if role := templates.Pending(obj, workload, templates.Namespace{Name: namespace}, &s.Inventory); role != nil {
			roles = append(roles, role)
		}
	}
	return roles
}

// snapshot has the objects and their roles. Like the server, it reads only the owners that the entry lists.
func (w world) snapshot(t *testing.T) *snapshot.Snapshot {
	s := &snapshot.Snapshot{
		ListPods: w.pods,
		Asker: &ask.Asker{Send: func(context.Context, answers.Question) (*http.Response, error) {
			return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(w.answer))}, nil
		}},
		Find: func(_ context.Context, owner workloads.Ref) (*unstructured.Unstructured, error) {
			if !slices.ContainsFunc(w.entry.Kinds, func(k catalogue.Kind) bool { return k.Use == "Owner" && k.Group == owner.Kind.Group }) {
				return nil, bounds.UnavailableError("the entry lists no such Owner")
			}
			return w.get(t, owner.Name), nil
		},
	}
	for _, hpa := range w.hpas {
		s.PutAutoscaler(hpa)
	}
	for _, obj := range w.objects {
		workload := w.workload(t, obj)
		s.Inventory.PutWorkload(workload)
		for _, role := range w.pending(s, workload) {
			s.Inventory.PutRole(role)
		}
	}
	return s
}

func (w world) pods(_ context.Context, of *workloads.Workload) (pods []corev1.Pod, err error) {
	var sts appsv1.StatefulSet
	object, err := of.Object()
	if w.answer == "" || err != nil || runtime.DefaultUnstructuredConverter.FromUnstructured(object, &sts) != nil {
		return nil, err
	}
	for i := range of.Replicas {
		pods = append(pods, corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(of.Name, "-", i)}, Spec: sts.Spec.Template.Spec, Status: corev1.PodStatus{
			Phase: corev1.PodRunning, PodIP: "192.0.2.1", Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
		}})
	}
	return pods, nil
}

// judge answers a write as the guard does. before is nil for a creation.
func (w world) judge(t *testing.T, before, after *unstructured.Unstructured, how write) bounds.Verdict {
	w.answer = how.Answer
	s := w.snapshot(t)
	direct := bounds.Write{Before: w.workload(t, before), After: w.workload(t, after), Autoscaler: how.Autoscaler, ViaScale: how.ViaScale || how.Autoscaler}
	direct.Generated = w.pending(s, direct.After.WithCountsOf(direct.Before))
	proposal, err := s.Checker().Resolver.Propose(t.Context(), direct)
	must(t, err)
	verdict, err := proposal.Judge(t.Context())
	must(t, err)
	return verdict
}
