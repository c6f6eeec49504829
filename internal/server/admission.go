package server

import (
	"fmt"
	"slices"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	mutatingpolicy "k8s.io/apiserver/pkg/admission/plugin/policy/mutating"
	validatingpolicy "k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"github.com/plimsoll-io/plimsoll/internal/cluster"
	autoscaling "github.com/plimsoll-io/plimsoll/pkg/apis/autoscaling/v1alpha1"
)

// admissionTimeout bounds the reads of namespaces and OpenAPI schemas that the admission
// plugins make during a request, some of them without the request's context.
const admissionTimeout = 10 * time.Second

// applyAdmission runs the cluster's webhooks and policies on writes to Scalers, since
// kube-apiserver does not do that for an aggregated API.
func (o *Options) applyAdmission(config *genericapiserver.RecommendedConfig, host *cluster.API) error {
	bounded := rest.CopyConfig(config.ClientConfig)
	bounded.Timeout = admissionTimeout
	kube, err := kubernetes.NewForConfig(bounded)
	if err != nil {
		return err
	}
	// On a host that lacks a kind of policy, its plugin would never sync and would fail every write.
	served, err := kube.Discovery().ServerResourcesForGroupVersion(admissionregistrationv1.SchemeGroupVersion.String())
	if err != nil {
		return fmt.Errorf("asking the host which policies it has: %w", err)
	}
	for _, kind := range []string{mutatingpolicy.PluginName, validatingpolicy.PluginName} {
		if !slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Kind == kind }) {
			o.admission.DefaultOffPlugins.Insert(kind)
		}
	}

	// Readiness waits for every informer of this factory, so it must hold only kinds that the
	// chart lets Plimsoll list. The params of policies stay out of it.
	config.SharedInformerFactory = informers.NewSharedInformerFactoryWithOptions(host.Kube, 0, informers.WithTransform(trim))
	reader := newParamReader(kube.DiscoveryClient, host.Dynamic, clock.RealClock{})
	return o.admission.ApplyTo(&config.Config, paramFactory{config.SharedInformerFactory, reader}, kube, noSecondRead{host.Dynamic},
		feature.DefaultFeatureGate, config.EffectiveVersion, paramMapper{reader: reader})
}

// trim empties the policies that cannot match a Scaler, as most cannot, so that a replica
// neither keeps nor compiles their expressions. Their matchConstraints stay, because the
// plugins take a policy without any to be broken, and fail every request for it.
func trim(obj any) (any, error) {
	if accessor, err := meta.Accessor(obj); err == nil {
		accessor.SetManagedFields(nil)
	}
	switch policy := obj.(type) {
	case *admissionregistrationv1.ValidatingAdmissionPolicy:
		if match := policy.Spec.MatchConstraints; !mayMatchScalers(match) {
			policy.Spec = admissionregistrationv1.ValidatingAdmissionPolicySpec{MatchConstraints: match, FailurePolicy: policy.Spec.FailurePolicy}
		}
	case *admissionregistrationv1.MutatingAdmissionPolicy:
		if match := policy.Spec.MatchConstraints; !mayMatchScalers(match) {
			policy.Spec = admissionregistrationv1.MutatingAdmissionPolicySpec{MatchConstraints: match, FailurePolicy: policy.Spec.FailurePolicy}
		}
	}
	return obj, nil
}

func mayMatchScalers(match *admissionregistrationv1.MatchResources) bool {
	return match == nil || len(match.ResourceRules) == 0 ||
		slices.ContainsFunc(match.ResourceRules, func(rule admissionregistrationv1.NamedRuleWithOperations) bool {
			return slices.Contains(rule.APIGroups, "*") || slices.Contains(rule.APIGroups, autoscaling.GroupVersion.Group)
		})
}
