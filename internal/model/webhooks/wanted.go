package webhooks

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	registration "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/plimsoll-io/plimsoll/internal/model/list"
)

// Part is what Plimsoll contributes to a configuration.
type Part struct {
	// List is nil while it is not known. The one that is stored then stays.
	List   *list.List
	Secret string
	CA     CA
}

// CA is that of a certificate which Plimsoll has issued, and the name of the Secret that it is in.
type CA struct{ PEM, Secret string }

// caSecretAnnotation names the Secret whose CA the chart wants injected. A leader from before a change of the
// certificate's source has another, and must not put that back.
const caSecretAnnotation = "plimsoll.io/ca-secret"

// Wanted returns one of the configurations with Plimsoll's part in it, or nil if it has that already.
func (in Installed) Wanted(c *Config, part Part, now time.Time) Object {
	webhooks := slices.Clone(c.Webhooks)
	if part.List != nil {
		webhooks = in.withList(webhooks, part.List)
	}
	// The chart's paths name the list, so its own are set first.
	digest, injects := "", part.CA.PEM != "" && c.Annotations[caSecretAnnotation] == part.CA.Secret
	for _, ofList := range []bool{true, false} {
		for i := range webhooks {
			w := &webhooks[i]
			if isList(*w) != ofList || w.ClientConfig.Service == nil {
				continue
			}
			w.ClientConfig = *w.ClientConfig.DeepCopy()
			if w.ClientConfig.Service.Path = new(c.path(*w, digest, part.Secret).String()); injects {
				w.ClientConfig.CABundle = []byte(part.CA.PEM)
			}
		}
		digest = digestOf(webhooks)
	}
	meta := *c.DeepCopy()
	meta.Annotations = labels.Merge(meta.Annotations, labels.Set{secretsAnnotation: c.secretsWith(part.Secret, now)})
	if maps.Equal(meta.Annotations, c.Annotations) && equality.Semantic.DeepEqual(webhooks, c.Webhooks) {
		return nil
	}
	return c.with(meta, webhooks)
}

// withList replaces the webhooks of the list. Those that stay keep their places.
func (in Installed) withList(webhooks []Webhook, l *list.List) (replaced []Webhook) {
	wanted := map[string]Webhook{}
	for page, conditions := range l.Pages {
		if model := in.open(page.Resource.GroupResource()); model != nil {
			w := webhookOf(page, conditions, *model.Webhook)
			wanted[w.Name] = w
		}
	}
	for _, w := range webhooks {
		if next, stays := wanted[w.Name]; stays {
			replaced = append(replaced, next)
			delete(wanted, w.Name)
		} else if !isList(w) {
			replaced = append(replaced, w)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		replaced = append(replaced, wanted[name])
	}
	return replaced
}

// These are kube-apiserver's.
const defaultTimeoutSeconds, maxTimeoutSeconds = 10, 30

// webhookOf makes the webhook of a page from the chart's for that kind, whose Service and namespaces it keeps.
func webhookOf(page list.Page, conditions []registration.MatchCondition, w Webhook) Webhook {
	resource := page.Resource
	rule := registration.RuleWithOperations{Rule: registration.Rule{
		APIGroups: []string{resource.Group}, APIVersions: []string{resource.Version}, Resources: []string{resource.Resource}, Scope: new(registration.NamespacedScope),
	}}
	if page.Scale {
		rule.Resources = append(rule.Resources, resource.Resource+"/scale")
	}
	// The name is in every denial, and in the error while Plimsoll is down.
	name := resource.Resource
	if !page.Builtin() || page.Lowering || page.Audience != (list.Audience{}) {
		name += fmt.Sprintf(".%.6x", sha256.Sum256([]byte(page.String())))
	}
	if page.Clamp {
		w.Name, w.FailurePolicy, w.ReinvocationPolicy = "clamp."+name+listSuffix, new(registration.Ignore), new(registration.IfNeededReinvocationPolicy)
		rule.Operations = []registration.OperationType{registration.Create, registration.Update}
		changes := slices.DeleteFunc(slices.Clone(w.MatchConditions), func(c registration.MatchCondition) bool { return c.Name == notClosedCondition })
		conditions = append(changes, conditions...)
	} else {
		w.Name, w.FailurePolicy = "needs-an-answer."+name+listSuffix, new(registration.Fail)
		w.TimeoutSeconds = new(min(listPatience*ptr.Deref(w.TimeoutSeconds, defaultTimeoutSeconds), maxTimeoutSeconds))
		rule.Operations = []registration.OperationType{registration.Update, registration.Delete}
	}
	w.Rules, w.MatchConditions = []registration.RuleWithOperations{rule}, conditions
	w.MatchPolicy, w.ObjectSelector = new(registration.Equivalent), &metav1.LabelSelector{}
	return w
}
