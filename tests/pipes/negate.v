// In the manner of HLS's ap_ctrl_none: no registers, and TKEEP, TSTRB and TLAST on both streams.
module negate (
    input ap_clk, ap_rst_n,
    input [23:0] src_TDATA, input [2:0] src_TKEEP, src_TSTRB, input src_TLAST, src_TVALID,
    output src_TREADY,
    output reg [23:0] dst_TDATA, output reg [2:0] dst_TKEEP, output reg dst_TLAST, dst_TVALID,
    input dst_TREADY
);
  assign src_TREADY = src_TVALID && !dst_TVALID;
  always @(posedge ap_clk) begin
    if (dst_TREADY) dst_TVALID <= 0;
    if (src_TREADY) begin
      // The last packet of a message passes unchanged, which shows where TLAST was.
      dst_TDATA <= src_TLAST ? src_TDATA : ~src_TDATA;
      {dst_TKEEP, dst_TLAST, dst_TVALID} <= {src_TKEEP & src_TSTRB, src_TLAST, 1'b1};
    end
    if (!ap_rst_n) dst_TVALID <= 0;
  end
endmodule
