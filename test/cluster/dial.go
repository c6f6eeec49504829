package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	custommetrics "k8s.io/metrics/pkg/apis/custom_metrics/v1beta2"
)

// startDial serves every key of every ConfigMap as a metric, so that load is turned up and
// down with kubectl. An HPA reads it as an Object metric of the ConfigMap, and KEDA from
// DialURL/<namespace>/<name>/<key>.
func (c *Cluster) startDial(ctx context.Context) error {
	groupVersion := custommetrics.SchemeGroupVersion.String()
	reply := func(w http.ResponseWriter, body any) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(body)
	}
	reading := func(present func(*http.Request, resource.Quantity) any) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			dial, err := c.Kube.CoreV1().ConfigMaps(r.PathValue("namespace")).Get(r.Context(), r.PathValue("name"), metav1.GetOptions{})
			var value resource.Quantity
			if err == nil {
				value, err = resource.ParseQuantity(dial.Data[r.PathValue("key")])
			}
			if err != nil {
				http.Error(w, err.Error(), http.StatusNotFound)
				return
			}
			reply(w, present(r, value))
		}
	}

	api := http.NewServeMux()
	api.HandleFunc("GET /apis/"+groupVersion, func(w http.ResponseWriter, _ *http.Request) {
		reply(w, metav1.APIResourceList{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"}, GroupVersion: groupVersion,
			APIResources: []metav1.APIResource{{Name: "configmaps/load", Namespaced: true, Kind: "MetricValueList", Verbs: []string{"get"}}},
		})
	})
	api.Handle("GET /apis/"+groupVersion+"/namespaces/{namespace}/configmaps/{name}/{key}", reading(func(r *http.Request, value resource.Quantity) any {
		return custommetrics.MetricValueList{
			TypeMeta: metav1.TypeMeta{APIVersion: groupVersion, Kind: "MetricValueList"},
			Items: []custommetrics.MetricValue{{
				DescribedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "ConfigMap", Namespace: r.PathValue("namespace"), Name: r.PathValue("name")},
				Metric:          custommetrics.MetricIdentifier{Name: r.PathValue("key")}, Timestamp: metav1.Now(), Value: value,
			}},
		}
	}))
	port, err := c.serve("dial.kube-system.svc", api)
	if err != nil {
		return err
	}
	if err := c.aggregate(ctx, custommetrics.GroupName, custommetrics.SchemeGroupVersion.Version, "kube-system", "dial", port); err != nil {
		return err
	}

	plain := http.NewServeMux()
	plain.Handle("GET /{namespace}/{name}/{key}", reading(func(_ *http.Request, value resource.Quantity) any {
		return map[string]int64{"value": value.Value()}
	}))
	if port, err = c.serve("", plain); err != nil {
		return err
	}
	c.DialURL = fmt.Sprint("http://", address(port))
	return c.awaitGroup(ctx, groupVersion, nil)
}
