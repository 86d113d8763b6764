// The layout of panel_product.cl. The host compiles this file too.

// A group has one of the `panels` panels of a member. Its buffer holds the panel, x, y, and then
// the warps' workspace.
typedef struct {
  unsigned panels;
  int outputs;  // of a panel
  int x_start;
  int y_start;
} PanelSchedule;
