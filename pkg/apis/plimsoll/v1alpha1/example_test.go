package v1alpha1_test

import (
	"context"
	"log"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// An operator registers a role as it reconciles an installation. The function sets only the
// fields that the operator has an opinion on, so a person's stop or emergency stays.
func Example_register() {
	scheme := runtime.NewScheme()
	if err := plimsoll.AddToScheme(scheme); err != nil {
		log.Fatal(err)
	}
	c, err := client.New(config.GetConfigOrDie(), client.Options{Scheme: scheme})
	if err != nil {
		log.Fatal(err)
	}
	role := &plimsoll.ScalingRole{ObjectMeta: metav1.ObjectMeta{Namespace: "data", Name: "lake-datanode"}}
	if _, err := controllerutil.CreateOrPatch(context.Background(), c, role, func() error {
		role.Spec.Workloads.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{
			"app.kubernetes.io/instance": "lake", "app.kubernetes.io/component": "datanode",
		}}
		role.Spec.Autoscaling = plimsoll.AutoscalingAllowed
		role.Spec.Floor = 3
		role.Spec.Explanation = "HDFS keeps three copies of every block."
		return nil
	}); err != nil {
		log.Fatal(err)
	}
}
