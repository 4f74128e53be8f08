`define STEP 16'd1
