package plugin

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/printers"

	"berth.dev/berth/pkg/client/clientset/scheme"
)

// output is a command's -o flag.
type output struct {
	flags   *genericclioptions.PrintFlags
	screen  *screen
	printer printers.ResourcePrinter
}

// addOutput makes a bad format fail the command before it has done anything.
func (p *plugin) addOutput(cmd *cobra.Command) *output {
	o := &output{flags: genericclioptions.NewPrintFlags("").WithTypeSetter(scheme.Scheme), screen: p.out}
	o.flags.AddFlags(cmd)
	for _, rare := range []string{"allow-missing-template-keys", "show-managed-fields", "template"} {
		cmd.Flag(rare).Hidden = true
	}
	cmd.Flag("output").Usage = "Output format: json, yaml, name, jsonpath=... or go-template=..."
	completeFlag(cmd, "output", oneOf(o.flags.AllowedFormats()...))
	cmd.PreRunE = func(*cobra.Command, []string) (err error) {
		o.printer, err = o.flags.ToPrinter()
		return err
	}
	return o
}

// wanted reports whether the user asked for objects in place of words.
func (o *output) wanted() bool {
	return *o.flags.OutputFormat != "" || *o.flags.TemplatePrinterFlags.TemplateArgument != ""
}

func (o *output) namesOnly() bool { return strings.EqualFold(*o.flags.OutputFormat, "name") }

// print gives a program the exact values, and a terminal harmless ones.
func (o *output) print(object runtime.Object) error {
	var buffer bytes.Buffer
	if err := o.printer.PrintObj(object, &buffer); err != nil {
		return err
	}
	text := buffer.String()
	if o.screen.terminal {
		text = plain(text, "\n\t")
	}
	_, err := fmt.Fprint(o.screen, text)
	return err
}

// printAsked prints one object if one was asked for, and otherwise a list, as kubectl does.
func (o *output) printAsked(asked int, objects []runtime.Object) error {
	switch {
	case len(objects) == 0:
		return nil
	case asked == 1:
		return o.print(objects[0])
	}
	return o.printList(objects)
}

func (o *output) printList(objects []runtime.Object) error {
	list := &metav1.List{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "List"}, Items: []runtime.RawExtension{}}
	for _, object := range objects {
		kinds, _, err := scheme.Scheme.ObjectKinds(object)
		if err != nil {
			return err
		}
		object.GetObjectKind().SetGroupVersionKind(kinds[0])
		if meta, ok := object.(metav1.Object); ok && !o.flags.JSONYamlPrintFlags.ShowManagedFields {
			meta.SetManagedFields(nil)
		}
		list.Items = append(list.Items, runtime.RawExtension{Object: object})
	}
	if !o.namesOnly() {
		return o.print(list)
	}
	for _, object := range objects {
		if err := o.print(object); err != nil {
			return err
		}
	}
	return nil
}
