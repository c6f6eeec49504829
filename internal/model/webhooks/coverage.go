package webhooks

// This file says which writes the chart's webhooks send to the guard.

import (
	"context"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	registration "k8s.io/api/admissionregistration/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/plimsoll-io/plimsoll/internal/model/list"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
)

func (m matcher) covers(resource schema.GroupResource) bool {
	return slices.ContainsFunc(m.Rules, func(r registration.RuleWithOperations) bool {
		return slices.Contains(r.APIGroups, resource.Group) && slices.Contains(r.Resources, resource.Resource)
	})
}

// find returns the first webhook that fits, or nil. c may be nil.
func (c *Config) find(fits func(matcher) bool) *matcher {
	for i := 0; c != nil && i < len(c.matchers); i++ {
		if fits(c.matchers[i]) {
			return &c.matchers[i]
		}
	}
	return nil
}

// open returns the chart's webhook for a kind of workload, or nil.
func (in Installed) open(resource schema.GroupResource) *matcher {
	return in.Validating.find(func(m matcher) bool { return strings.HasSuffix(m.Name, openSuffix) && m.covers(resource) })
}

// Sees reports whether the guard sees any workload in a namespace.
func (in Installed) Sees(namespace *corev1.Namespace) bool {
	return in.Validating.find(func(m matcher) bool { return strings.HasSuffix(m.Name, openSuffix) && m.sees(namespace.Labels) }) != nil
}

// Redirects reports whether the guard sees the autoscalers of a namespace.
func (in Installed) Redirects(namespace *corev1.Namespace) bool {
	return in.Mutating.find(func(m matcher) bool {
		return m.Name == RedirectWebhook && m.sees(namespace.Labels) && in.Mutating.answers(*m.Webhook)
	}) != nil
}

// Holds reports whether the groups of a namespace are to be held while Plimsoll is down. Those where creations fail closed always are.
func (in Installed) Holds(namespace *corev1.Namespace) bool {
	closed := func(m matcher) bool {
		return !isList(*m.Webhook) && m.Name != ProbeWebhook && failsClosed(*m.Webhook) && m.sees(namespace.Labels)
	}
	return in.Validating != nil && (in.Validating.Annotations[whenDownAnnotation] != "Pass" || in.Validating.find(closed) != nil)
}

// Listable leaves out the entries of a namespace that no list is to have.
func (in Installed) Listable(entries []list.Entry, namespace *corev1.Namespace) []list.Entry {
	holds, seen := in.Holds(namespace), map[list.Page]bool{}
	return slices.DeleteFunc(entries, func(e list.Entry) bool {
		if _, known := seen[e.Page]; !known {
			open := in.open(e.Resource.GroupResource())
			seen[e.Page] = open != nil && open.sees(namespace.Labels)
		}
		return !seen[e.Page] || !e.Clamp && !holds
	})
}

// Coverage is what the chart's webhook for one kind makes of some writes to it.
type Coverage struct {
	// Webhook is its name, or "" if there is none. Version is the one that it sees objects in.
	Webhook, Version string
	// Connected is set if it leads to the guard as the probe's webhook does.
	Connected bool
	// Edit, Scale and Deletion say whether it is called for a change of the count in the object, for one through /scale, and for a deletion.
	Edit, Scale, Deletion bool
}

// Coverage tries writes to an object of a kind, which has a count at a path.
func (in Installed) Coverage(ctx context.Context, kind *workloads.Kind, namespace *corev1.Namespace, name string, count []string) (c Coverage) {
	open := in.open(kind.GVR().GroupResource())
	if open == nil {
		return c
	}
	c.Webhook, c.Version = open.Name, kind.Version
	if versions := open.Rules[0].APIVersions; len(versions) == 1 && versions[0] != "*" {
		c.Version = versions[0]
	}
	probe := in.Validating.find(func(m matcher) bool { return m.Name == ProbeWebhook })
	c.Connected = probe != nil && in.Validating.answers(*open.Webhook) && sameServer(open.ClientConfig, probe.ClientConfig)

	with := func(path []string, replicas int32) runtime.Object {
		object := &unstructured.Unstructured{Object: map[string]any{"metadata": map[string]any{"namespace": namespace.Name, "name": name}}}
		workloads.SetCount(object.Object, path, replicas)
		return object
	}
	req := admissionv1.AdmissionRequest{
		Kind: metav1.GroupVersionKind{Group: kind.Group, Version: c.Version, Kind: kind.Kind}, Namespace: namespace.Name, Name: name,
		Resource: metav1.GroupVersionResource{Group: kind.Group, Version: c.Version, Resource: kind.Resource}, UserInfo: authenticationv1.UserInfo{Username: "somebody"},
	}
	called := func(operation admissionv1.Operation, object, old runtime.Object) bool {
		req.Operation = operation
		matches, _ := open.matches(ctx, attributes(&req, object, old, nil), namespace.Labels)
		return matches
	}
	c.Edit, c.Deletion = called(admissionv1.Update, with(count, 1), with(count, 3)), called(admissionv1.Delete, nil, with(count, 3))
	req.Kind, req.SubResource, count = metav1.GroupVersionKind(autoscalingv1.SchemeGroupVersion.WithKind("Scale")), "scale", []string{"spec", "replicas"}
	c.Scale = called(admissionv1.Update, with(count, 1), with(count, 3))
	return c
}

func sameServer(a, b registration.WebhookClientConfig) bool {
	a, b = *a.DeepCopy(), *b.DeepCopy()
	if a.Service == nil || b.Service == nil {
		return false
	}
	a.Service.Path, b.Service.Path = nil, nil
	return equality.Semantic.DeepEqual(a, b)
}
