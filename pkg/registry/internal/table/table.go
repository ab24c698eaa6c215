// Package table turns objects into the rows that kubectl get prints.
package table

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/duration"
)

// Object is a pointer to an API object.
type Object interface {
	runtime.Object
	metav1.Object
}

// Column is one column of a table.
type Column[P Object] struct {
	Name, Description string
	// Wide columns show only with -o wide.
	Wide bool
	// Cell may return nothing, which prints as <none>.
	Cell   func(P) string
	format string
}

// Name is the column of objects' names.
func Name[P Object]() Column[P] {
	return Column[P]{Name: "Name", Description: "The object's name.", format: "name", Cell: P.GetName}
}

// Age is the column of objects' ages.
func Age[P Object]() Column[P] {
	return Column[P]{Name: "Age", Description: "The time since the object was created.", Cell: func(object P) string {
		return Since(object.GetCreationTimestamp().Time)
	}}
}

// Since words the time that has passed since then.
func Since(then time.Time) string { return duration.HumanDuration(time.Since(then)) }

// Columns is a rest.TableConvertor.
type Columns[P Object] []Column[P]

// ConvertToTable makes a table of one object, or of a list.
func (columns Columns[P]) ConvertToTable(_ context.Context, object, options runtime.Object) (*metav1.Table, error) {
	table := &metav1.Table{}
	if o, ok := options.(*metav1.TableOptions); !ok || o == nil || !o.NoHeaders {
		table.ColumnDefinitions = columns.definitions()
	}
	if one, ok := object.(P); ok {
		table.ResourceVersion = one.GetResourceVersion()
		table.Rows = []metav1.TableRow{columns.row(one)}
		return table, nil
	}
	list, err := meta.ListAccessor(object)
	if err != nil {
		return nil, fmt.Errorf("no table for %T: %w", object, err)
	}
	table.ResourceVersion, table.Continue, table.RemainingItemCount = list.GetResourceVersion(), list.GetContinue(),
		list.GetRemainingItemCount()
	return table, meta.EachListItem(object, func(item runtime.Object) error {
		table.Rows = append(table.Rows, columns.row(item.(P)))
		return nil
	})
}

func (columns Columns[P]) definitions() []metav1.TableColumnDefinition {
	definitions := make([]metav1.TableColumnDefinition, len(columns))
	for i, column := range columns {
		definitions[i] = metav1.TableColumnDefinition{
			Name: column.Name, Description: column.Description, Type: "string", Format: column.format,
		}
		if column.Wide {
			definitions[i].Priority = 1
		}
	}
	return definitions
}

func (columns Columns[P]) row(object P) metav1.TableRow {
	row := metav1.TableRow{Object: runtime.RawExtension{Object: object}}
	for _, column := range columns {
		cell := column.Cell(object)
		if cell == "" {
			cell = "<none>"
		}
		row.Cells = append(row.Cells, cell)
	}
	return row
}
