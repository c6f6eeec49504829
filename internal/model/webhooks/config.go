// Package webhooks reads the guard's two webhook configurations, and works out what Plimsoll writes in them.
//
// The chart and Plimsoll share them field by field, so that neither sees the other's part as drift. The chart
// owns its webhooks, and leaves their paths out. Plimsoll owns those paths, one annotation, and the webhooks
// that hold its lists. So deleting the two configurations removes the whole guard, and Plimsoll never makes them again.
package webhooks

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"sync"

	registration "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
)

// The names that the chart and Plimsoll agree on.
const (
	// Name is that of both configurations.
	Name = "plimsoll"
	// RedirectWebhook changes an autoscaler's target, and ProbeWebhook is called for nothing but the probe.
	RedirectWebhook = "redirect.plimsoll.io"
	ProbeWebhook    = "probe.plimsoll.io"
	// openSuffix ends the name of the chart's webhook for a kind of workload, and listSuffix that of one of Plimsoll's.
	openSuffix = ".open.plimsoll.io"
	listSuffix = ".list.plimsoll.io"
	// notClosedCondition leaves a creation to the webhook that fails closed.
	notClosedCondition = "not-a-creation-that-fails-closed"
	whenDownAnnotation = "plimsoll.io/when-down"
)

// Webhook is either kind of webhook. A validating one has no reinvocationPolicy.
type Webhook = registration.MutatingWebhook

// Config is one version of a configuration. It is shared, and never changed once made.
type Config struct {
	metav1.ObjectMeta
	Mutating bool
	Webhooks []Webhook

	digest   func() string
	matchers []matcher
}

// Installed is both configurations. One that is absent is nil.
type Installed struct{ Mutating, Validating *Config }

// Object is a configuration as kube-apiserver has it.
type Object interface {
	metav1.Object
	runtime.Object
}

// Read takes either kind of configuration.
func Read(object Object) *Config {
	c := &Config{}
	switch object := object.(type) {
	case *registration.MutatingWebhookConfiguration:
		c.ObjectMeta, c.Mutating, c.Webhooks = object.ObjectMeta, true, object.Webhooks
	case *registration.ValidatingWebhookConfiguration:
		c.ObjectMeta = object.ObjectMeta
		for _, w := range object.Webhooks {
			c.Webhooks = append(c.Webhooks, Webhook{
				Name: w.Name, ClientConfig: w.ClientConfig, Rules: w.Rules, FailurePolicy: w.FailurePolicy, MatchPolicy: w.MatchPolicy,
				NamespaceSelector: w.NamespaceSelector, ObjectSelector: w.ObjectSelector, MatchConditions: w.MatchConditions,
				SideEffects: w.SideEffects, TimeoutSeconds: w.TimeoutSeconds, AdmissionReviewVersions: w.AdmissionReviewVersions,
			})
		}
	}
	c.digest = sync.OnceValue(func() string { return digestOf(c.Webhooks) })
	for i := range c.Webhooks {
		c.matchers = append(c.matchers, newMatcher(&c.Webhooks[i]))
	}
	return c
}

func (c *Config) with(meta metav1.ObjectMeta, webhooks []Webhook) Object {
	if c.Mutating {
		return &registration.MutatingWebhookConfiguration{ObjectMeta: meta, Webhooks: webhooks}
	}
	object := &registration.ValidatingWebhookConfiguration{ObjectMeta: meta}
	for _, w := range webhooks {
		object.Webhooks = append(object.Webhooks, registration.ValidatingWebhook{
			Name: w.Name, ClientConfig: w.ClientConfig, Rules: w.Rules, FailurePolicy: w.FailurePolicy, MatchPolicy: w.MatchPolicy,
			NamespaceSelector: w.NamespaceSelector, ObjectSelector: w.ObjectSelector, MatchConditions: w.MatchConditions,
			SideEffects: w.SideEffects, TimeoutSeconds: w.TimeoutSeconds, AdmissionReviewVersions: w.AdmissionReviewVersions,
		})
	}
	return object
}

func isList(w Webhook) bool { return strings.HasSuffix(w.Name, listSuffix) }

func failsClosed(w Webhook) bool {
	return ptr.Deref(w.FailurePolicy, registration.Fail) == registration.Fail
}

// Digest tells one version of the configuration's list from another. c may be nil.
func (c *Config) Digest() string {
	if c == nil {
		return ""
	}
	return c.digest()
}

func digestOf(webhooks []Webhook) string {
	hash := sha256.New()
	// An apply may put the webhooks in another order.
	for _, w := range slices.SortedFunc(slices.Values(webhooks), func(a, b Webhook) int { return strings.Compare(a.Name, b.Name) }) {
		if isList(w) {
			data, _ := w.Marshal() // it has no field that can fail
			hash.Write(data)
		}
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

// SameChart reports whether two versions of a configuration, which may be nil, have the same webhooks of the chart's,
// and whether Plimsoll answers the same ones of those.
func SameChart(a, b *Config) bool {
	if a == nil || b == nil {
		return a == b
	}
	charts := func(c *Config) (webhooks []Webhook) {
		for _, w := range c.Webhooks {
			if !isList(w) && w.ClientConfig.Service != nil {
				service := *w.ClientConfig.Service
				if service.Path = nil; c.answers(w) {
					service.Path = new("")
				}
				w.ClientConfig.Service = &service
			}
			if !isList(w) {
				webhooks = append(webhooks, w)
			}
		}
		return webhooks
	}
	return a.Annotations[whenDownAnnotation] == b.Annotations[whenDownAnnotation] && equality.Semantic.DeepEqual(charts(a), charts(b))
}
