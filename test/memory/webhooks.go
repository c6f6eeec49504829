package memory

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	registration "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/version"
	admissioncel "k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/matchconditions"
	"k8s.io/apiserver/pkg/cel/environment"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/plimsoll-io/plimsoll/internal/cluster"
	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/webhooks"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
)

var manifest = sync.OnceValue(func() []string {
	_, here, _, _ := runtime.Caller(0)
	data, err := os.ReadFile(filepath.Join(filepath.Dir(here), "..", "..", "artifacts", "manifest", "plimsoll.yaml"))
	if err != nil {
		panic(err)
	}
	return strings.Split(string(data), "\n---\n")
})

func fromManifest[T any](kind string) *T {
	return parse[T]("%s", manifest()[slices.IndexFunc(manifest(), func(document string) bool { return strings.Contains(document, "\nkind: "+kind+"\n") })])
}

// Chart gives the webhook configurations of the plain manifest, with a webhook that sees every write to a Search.
func Chart() (*registration.MutatingWebhookConfiguration, *registration.ValidatingWebhookConfiguration) {
	validating := fromManifest[registration.ValidatingWebhookConfiguration]("ValidatingWebhookConfiguration")
	searches := validating.Webhooks[0].DeepCopy()
	searches.Name, searches.MatchConditions = "searches.example.com.open.plimsoll.io", nil
	searches.Rules[0].APIGroups, searches.Rules[0].Resources = []string{Search.Group}, []string{Search.Resource, Search.Resource + "/scale"}
	validating.Webhooks = append(validating.Webhooks, *searches)
	return fromManifest[registration.MutatingWebhookConfiguration]("MutatingWebhookConfiguration"), validating
}

// Webhooks holds the guard's webhook configurations. Its zero value has none.
type Webhooks struct {
	// Changes, if set, is told of each change.
	Changes *cluster.Changes
	// Refusal, if set, fails Update.
	Refusal error
	// During, if set, is called in each Update.
	During func()
	// Writes counts the calls of Update that have succeeded.
	Writes int
	// Stored has the configurations, and Behind what a watch shows instead until they are read again.
	Stored webhooks.Installed
	Behind *webhooks.Installed
	// Validating is the object behind Stored.Validating.
	Validating *registration.ValidatingWebhookConfiguration

	version int
}

// Put stores configurations.
func (w *Webhooks) Put(objects ...webhooks.Object) {
	for _, object := range objects {
		w.version++
		object.SetResourceVersion(fmt.Sprint(w.version))
		if config := webhooks.Read(object); config.Mutating {
			w.Stored.Mutating = config
		} else {
			w.Stored.Validating, w.Validating = config, object.(*registration.ValidatingWebhookConfiguration)
		}
	}
	if w.Changes != nil {
		w.Changes.Publish(cluster.Change{Webhooks: true, Routine: true})
	}
}

// Update stores a configuration for Plimsoll.
func (w *Webhooks) Update(_ context.Context, object client.Object, _ ...client.UpdateOption) error {
	if w.During != nil {
		w.During()
	}
	if w.Refusal != nil {
		return w.Refusal
	}
	w.Writes++
	w.Put(object)
	return nil
}

// The oldest Kubernetes that the chart allows is 1.34, which takes new expressions as 1.33 would.
var oldest = sync.OnceValue(func() admissioncel.Compiler {
	return admissioncel.NewCompiler(environment.MustBaseEnvSet(version.MajorMinor(1, 33)))
})

// Validate compiles the validating webhooks' conditions, as kube-apiserver does before it stores them.
func (w *Webhooks) Validate() error {
	for _, webhook := range w.Validating.Webhooks {
		for _, c := range webhook.MatchConditions {
			result := oldest().CompileCELExpression(&matchconditions.MatchCondition{Expression: c.Expression}, admissioncel.OptionalVariableDeclarations{}, environment.NewExpressions)
			if result.Error != nil {
				return result.Error
			}
		}
	}
	return nil
}

// Installed gives the configurations as a watch shows them.
func (w *Webhooks) Installed() (webhooks.Installed, bool) {
	if w.Behind != nil {
		return *w.Behind, true
	}
	return w.Stored, true
}

// Reread catches up.
func (w *Webhooks) Reread(context.Context) error {
	w.Behind = nil
	return nil
}

// ClampsChanged is long ago.
func (*Webhooks) ClampsChanged() time.Time { return time.Time{} }

// Review gives what kube-apiserver sends for a write, which may go through /scale.
func Review(w bounds.Write, scale bool) *admissionv1.AdmissionRequest {
	kind := w.Object().Kind
	req := &admissionv1.AdmissionRequest{
		Kind: metav1.GroupVersionKind(kind.GroupVersionKind), Resource: metav1.GroupVersionResource(kind.GVR()),
		Namespace: w.Object().Namespace, Name: w.Object().Name, Operation: admissionv1.Update,
	}
	if req.UserInfo.Username = "person"; w.Autoscaler {
		req.UserInfo.Username = Autoscaler
	}
	encode := func(w *workloads.Workload) (data []byte) {
		if w == nil {
			return nil
		}
		object, err := w.Object()
		if scale {
			object = map[string]any{"metadata": map[string]any{"name": w.Name, "resourceVersion": w.ResourceVersion}, "spec": map[string]any{"replicas": w.Replicas}}
		}
		if err == nil {
			data, err = json.Marshal(object)
		}
		if err != nil {
			panic(err)
		}
		return data
	}
	req.Object.Raw, req.OldObject.Raw = encode(w.After), encode(w.Before)
	switch {
	case scale:
		req.Kind, req.SubResource = metav1.GroupVersionKind{Group: "autoscaling", Version: "v1", Kind: "Scale"}, "scale"
	case w.Before == nil:
		req.Operation = admissionv1.Create
	case w.After == nil && w.Orphans:
		req.Operation, req.Options.Raw = admissionv1.Delete, []byte(`{"propagationPolicy": "Orphan"}`)
	case w.After == nil:
		req.Operation, req.Options.Raw = admissionv1.Delete, []byte(`{}`)
	}
	return req
}

// NamespaceLabels are those of the namespace.
func NamespaceLabels() map[string]string {
	return map[string]string{corev1.LabelMetadataName: Namespace}
}
