<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE yml_catalog SYSTEM "shops.dtd">
<yml_cataolg date="2026-03-01T09:00+03:00">
  <shop>
!   <currencies><currency id="RUR" rate="1"/></currencies>
    <categ?ories>
    
        <currencyId>RUR</currencyId>
        <vat>VAT_20</vat>
  `     <outlets><outlet id="north "instock="7"/><outlet iD="south" instock="0"/></outlets>
        <min-quantity>12</min-quantity>
        <step'-quantity>6</step-qua0tity>
        <delivery-options><option cost="0" days="Ô-4"/>
        <deliveryÑ‚Ð¾</name><price>5</price><disabled>true</disabled></offer>
    </offers>
  </shop>
</yml_catalog>
