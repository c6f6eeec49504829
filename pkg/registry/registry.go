// Package registry is the REST storage of Scalers and their /scale.
//
// It is part of the server. Programs outside this module want pkg/apis.
package registry

import (
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/registry/rest"
	genericapiserver "k8s.io/apiserver/pkg/server"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/plimsoll-io/plimsoll/internal/cluster/lookup"
	autoscaling "github.com/plimsoll-io/plimsoll/pkg/apis/autoscaling/v1alpha1"
)

// NewScheme returns the scheme of the served types. There is one version of each, so it
// stands in for the internal version too.
func NewScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(autoscaling.AddToScheme(scheme))
	scheme.AddKnownTypes(autoscalingv1.SchemeGroupVersion, &autoscalingv1.Scale{})
	scheme.AddKnownTypes(schema.GroupVersion{Group: autoscalingv1.GroupName, Version: runtime.APIVersionInternal}, &autoscalingv1.Scale{})
	scheme.AddKnownTypes(schema.GroupVersion{Group: autoscaling.GroupVersion.Group, Version: runtime.APIVersionInternal},
		&autoscaling.Scaler{}, &autoscaling.ScalerList{})
	utilruntime.Must(scheme.SetVersionPriority(autoscaling.GroupVersion))
	unversioned := schema.GroupVersion{Version: "v1"}
	metav1.AddToGroupVersion(scheme, unversioned)
	scheme.AddUnversionedTypes(unversioned, &metav1.Status{}, &metav1.APIVersions{}, &metav1.APIGroupList{}, &metav1.APIGroup{}, &metav1.APIResourceList{})
	return scheme
}

// NewGroup returns the API group. authz says who may see a workload's pod template.
func NewGroup(
	scheme *runtime.Scheme, records client.WithWatch, lookups *lookup.Lookups, scales Scales, authz authorizer.UnconditionalAuthorizer,
) *genericapiserver.APIGroupInfo {
	codecs := serializer.NewCodecFactory(scheme)
	group := genericapiserver.NewDefaultAPIGroupInfo(autoscaling.GroupVersion.Group, scheme, metav1.ParameterCodec, codecs)
	group.NegotiatedSerializer = textual{codecs}
	group.VersionedResourcesStorageMap[autoscaling.GroupVersion.Version] = map[string]rest.Storage{
		"scalers":       &scalerStorage{records: records, lookups: lookups, authz: authz},
		"scalers/scale": &scaleStorage{service: scales},
	}
	return &group
}

// textual offers no protobuf, which Scaler lacks.
type textual struct{ serializer.CodecFactory }

func (t textual) SupportedMediaTypes() (types []runtime.SerializerInfo) {
	for _, info := range t.CodecFactory.SupportedMediaTypes() {
		if info.MediaType != runtime.ContentTypeProtobuf {
			types = append(types, info)
		}
	}
	return types
}
